//! Candidates of several columns, and chains over subsets against listing them all.

use std::cell::RefCell;
use std::ops::ControlFlow;

use bayeslm::averaging::{GPrior, ModelAverage, ModelPrior, ModelSpace};
use bayeslm::mcmc::Sampler;
use bayeslm::ndarray::{Array1, Array2, s};
use bayeslm::{Error, Fitted, Statistics, features};

use crate::support::*;

const SPARSE: ModelPrior = ModelPrior::BetaBinomial { a: 1.0, b: 4.0 };

/// An intercept, and blocks of five columns that correlate at 0.9. Three of them matter.
fn block_data(rows: usize, candidates: usize) -> Data {
    let mut rng = rng(3);
    let common = Array2::from_shape_simple_fn((rows, candidates), || normal(&mut rng));
    let x = Array2::from_shape_fn((rows, candidates + 1), |(i, j)| {
        if j == 0 { 1.0 } else { 3.0 * common[[i, (j - 1) / 5]] + normal(&mut rng) }
    });
    let y = 0.5 * (&x.column(1) - &x.column(7)) + 0.1 * &x.column(12) + normals(&mut rng, rows);
    Data { x, y }
}

fn blocks(rows: usize, candidates: usize) -> Statistics {
    summarize(&block_data(rows, candidates))
}

#[test]
fn columns_that_go_together_leave_the_subsets_that_keep_them_so() {
    let statistics = blocks(60, 16);
    let groups = [&[2, 9, 3][..], &[7, 8]];
    let space = ModelSpace::new(GPrior::ZellnerSiow, ModelPrior::Uniform).keeping(&[5]);
    let mut subsets = space.enumerate(&statistics).unwrap().best_models(1 << 15);
    subsets.retain(|subset| {
        groups.iter().all(|group| {
            group.iter().all(|j| subset.columns.contains(j) == subset.columns.contains(&group[0]))
        })
    });
    let total: f64 = subsets.iter().map(|subset| subset.probability).sum();
    let mut mean = Array1::<f64>::zeros(17);
    let mut inclusion = Array1::<f64>::zeros(17);
    for subset in &subsets {
        let all = Vec::from_iter(0..subset.columns.len());
        let alone = ModelSpace::new(GPrior::ZellnerSiow, ModelPrior::Uniform).keeping(&all);
        let alone = alone.enumerate(&statistics.select(&subset.columns).unwrap()).unwrap();
        for (&j, own) in subset.columns.iter().zip(alone.mean()) {
            mean[j] += own * subset.probability / total;
            inclusion[j] += subset.probability / total;
        }
    }
    let average = space.together(groups[0]).together(groups[1]).enumerate(&statistics).unwrap();
    all_close(&average.inclusion_probabilities(), inclusion.slice(s![1..]), 1e-9);
    all_close(&average.mean(), &mean, 1e-9);
    let best = average.best_models(1 << 15);
    assert_eq!((best.len(), &best[9].columns), (1 << 12, &subsets[9].columns));
    close(best[9].probability, subsets[9].probability / total, 1e-9);
    assert!(average.draws().rows().into_iter().all(|draw| (draw[2] == 0.0) == (draw[9] == 0.0)));

    let twice = ModelSpace::new(GPrior::ZellnerSiow, SPARSE).keeping(&[1]).together(&[1, 2]);
    assert!(message(twice.enumerate(&statistics)).contains("column 1 is given twice"));
}

#[test]
fn the_model_prior_counts_a_group_once() {
    // At this g every model has the same evidence, so the prior shows through.
    let space =
        ModelSpace::new(GPrior::Fixed(1e-14), ModelPrior::Binomial(0.3)).together(&[1, 2, 3]);
    all_close(
        &space.enumerate(&blocks(30, 14)).unwrap().inclusion_probabilities(),
        &[0.3; 14],
        1e-9,
    );
}

#[test]
fn enumeration_tells_its_progress_and_can_be_stopped() {
    let space = ModelSpace::new(GPrior::Fixed(9.0), SPARSE);
    let statistics = blocks(40, 19);
    let told = RefCell::new(Vec::new());
    let average = space.enumerate_with_progress(&statistics, |progress| {
        told.borrow_mut().push((progress.done, progress.total));
        ControlFlow::Continue(())
    });
    assert_eq!(*told.borrow(), [(1 << 18, 1 << 19), (1 << 19, 1 << 19)]);
    assert!(average.unwrap().inclusion_probabilities()[0] > 0.9);
    let stopped = space.enumerate_with_progress(&blocks(40, 25), |_| ControlFlow::Break(()));
    assert_eq!(stopped.err(), Some(Error::Stopped));
}

/// Two columns whose difference alone matters, and one that is there twice.
fn suppressed() -> Statistics {
    let mut x = random_data(200, 12, 5).x;
    let noise = normals(&mut rng(6), 200);
    let difference = x.column(2).to_owned();
    let first = x.column(1).to_owned();
    let fifth = x.column(5).to_owned();
    x.column_mut(2).assign(&(&first + &difference * 1e-3));
    x.column_mut(6).assign(&fifth);
    summarize(&Data { x, y: difference * 0.5 + fifth * 0.4 + noise })
}

/// Powers of years, whose cross-products have no digits left.
fn years() -> Statistics {
    let years = Array1::range(1971.0, 2021.0, 1.0);
    let y = years.mapv(|year: f64| ((year - 1990.0) / 12.0).powi(3)) + normals(&mut rng(1), 50);
    summarize(&Data { x: features::polynomial(&years, 5).unwrap(), y })
}

#[test]
fn sampling_subsets_agrees_with_listing_them() {
    let mixed = GPrior::ZellnerSiow;
    let new = ModelSpace::new;
    for (statistics, space) in [
        (blocks(40, 15), new(mixed, SPARSE)),
        (blocks(40, 15), new(GPrior::Fixed(40.0), ModelPrior::Uniform)),
        (
            blocks(40, 15),
            new(mixed, SPARSE).keeping(&[4]).together(&[7, 2, 15]).together(&[11, 12]),
        ),
        (blocks(10, 15), new(GPrior::Fixed(10.0), SPARSE)),
        (blocks(8, 12), new(mixed, ModelPrior::BetaBinomial { a: 1.0, b: 1.0 })),
        (suppressed(), new(mixed, ModelPrior::Binomial(1e-4))),
        (years(), new(mixed, ModelPrior::Uniform)),
    ] {
        let listed = space.enumerate(&statistics).unwrap();
        let sampled = space.sample(&statistics, &Sampler::seeded(1)).unwrap();
        let gaps = (sampled.inclusion_probabilities() - listed.inclusion_probabilities()).abs();
        let is_near = |(gap, error): (&f64, f64)| *gap < 0.02f64.min(5.0 * error + 1e-3);
        assert!(gaps.iter().zip(sampled.inclusion_errors()).all(is_near), "{gaps}");
        assert!(
            (sampled.best_models(1)[0].probability - listed.best_models(1)[0].probability).abs()
                < 0.02
        );

        let row = Array2::from_shape_fn((1, statistics.columns()), |(_, j)| {
            if statistics.columns() == 6 { 2000f64.powi(j as i32) } else { 1.0 }
        });
        let ends = |average: &ModelAverage| {
            average.predict(&row).unwrap().latent(0).unwrap().interval(0.8).unwrap()
        };
        let (low, high) = ends(&sampled);
        let expected = ends(&listed);
        assert!((low - expected.0).abs().max((high - expected.1).abs()) < 0.06 * (high - low));
    }
}

#[test]
fn the_monte_carlo_errors_are_the_size_of_the_errors() {
    let statistics = blocks(40, 15);
    let space = ModelSpace::new(GPrior::Fixed(40.0), SPARSE);
    let exact = space.enumerate(&statistics).unwrap().inclusion_probabilities();
    let mut squares = [0.0; 2];
    for seed in 0..300 {
        let sampled = space
            .sample(&statistics, &Sampler::seeded(seed).chains(2).warm_up(20).draws(256))
            .unwrap();
        squares[0] += (sampled.inclusion_probabilities() - &exact).pow2().sum();
        squares[1] += sampled.inclusion_errors().pow2().sum();
    }

    close(squares[1].sqrt(), squares[0].sqrt(), 0.1);
}

#[test]
fn effects_are_found_among_more_columns_than_rows() {
    let statistics = blocks(100, 200);
    let run = Sampler::seeded(1).warm_up(50).draws(200);
    let average =
        ModelAverage::sample(&statistics, GPrior::ZellnerSiow, ModelPrior::Binomial(0.005), &run)
            .unwrap();
    let probabilities = average.inclusion_probabilities();
    assert!(
        probabilities[0] > 0.9
            && probabilities[6] > 0.9
            && probabilities.slice(s![15..]).sum() < 1.0
    );
    let summary = average.with_draws(500, 1).unwrap().summary(0.9).unwrap();
    assert_eq!(summary.coefficients[7].inclusion_probability, Some(probabilities[6]));
    assert!(summary.coefficients[7].interval.0 < -0.5 && -0.5 < summary.coefficients[7].interval.1);
}

#[test]
fn a_short_or_stopped_run_says_so() {
    let run = Sampler::seeded(1).warm_up(240).on_progress(|_| ControlFlow::Break(()));
    let average = ModelAverage::sample(&blocks(40, 15), GPrior::ZellnerSiow, SPARSE, &run).unwrap();
    let warnings = average.summary(0.9).unwrap().warnings;
    assert!(warnings[0].contains("not yet steady") && warnings[1].contains("stopped"));
    let Data { x, y } = block_data(30, 15);
    let weights = Array1::ones(30);
    let refitted = ModelAverage::sample(
        &blocks(40, 15),
        GPrior::ZellnerSiow,
        SPARSE,
        &Sampler::seeded(1).warm_up(0).draws(4),
    );
    assert_eq!(
        refitted
            .unwrap()
            .refit(&x, &y, bayeslm::Weights::Precision(weights.view()))
            .unwrap()
            .rows(),
        30.0
    );
}

#[test]
fn through_a_formula_a_term_enters_and_leaves_whole() {
    let Data { x, y } = block_data(60, 30);
    let mut rows = table(&[("y", y.as_slice().unwrap())])
        .with_labels("g", (0..60).map(|i| (i % 30 / 2).to_string()).collect())
        .unwrap();
    for j in 1..=30 {
        rows = rows.with_numbers(format!("x{j}"), x.column(j).to_vec()).unwrap();
    }
    let few = regression("y ~ x1 + g + poly(x7, 2)").model_average().fit(&rows).unwrap();
    let space = ModelSpace::new(GPrior::ZellnerSiow, ModelPrior::BetaBinomial { a: 1.0, b: 1.0 });
    let space = space.together(&Vec::from_iter(2..16)).together(&[16, 17]);
    let by_hand = space.enumerate(&few.statistics().unwrap()).unwrap().summary(0.9).unwrap();
    let found = few.summary(0.9).unwrap();
    for (found, expected) in found.coefficients.iter().zip(&by_hand.coefficients) {
        assert_eq!(found.to_string(), expected.to_string());
        assert_eq!(found.mean, expected.mean);
        assert_eq!(found.inclusion_probability, expected.inclusion_probability);
    }
    assert_eq!(found.log_evidence, by_hand.log_evidence);

    let many =
        regression("y ~ .").model_average().sampler(&Sampler::seeded(1).warm_up(20).draws(50));
    let many = many.fit(&rows).unwrap();
    assert!(many.model_average().unwrap().inclusion_errors().sum() > 0.0);
    let summary = many.summary(0.9).unwrap();
    let chances: Vec<f64> =
        summary.coefficients.iter().map(|each| each.inclusion_probability.unwrap()).collect();
    assert!(
        chances[1..15].iter().all(|&chance| chance == chances[1] && chance < 0.1)
            && chances[15] > 0.9
    );

    #[cfg(feature = "serde")]
    {
        use crate::saved_state::comes_back;
        let small = regression("y ~ x1 + poly(x7, 2)").model_average().fit(&rows);
        let statistics = small.as_ref().unwrap().statistics().unwrap();
        comes_back("fit_term_average", small);
        let space = ModelSpace::new(GPrior::Fixed(0.01), SPARSE).together(&[2, 3]);
        let sampled = space.sample(&statistics, &Sampler::seeded(1).draws(50)).unwrap();
        for copy in crate::saved_state::reloaded(&sampled) {
            assert_eq!(
                (copy.summary(0.9), copy.inclusion_errors()),
                (sampled.summary(0.9), sampled.inclusion_errors())
            );
        }
        comes_back("sampled_average", Ok(sampled));
    }
}

#[test]
fn candidates_that_matter_only_all_together_are_found() {
    let mut rng = rng(1);
    let mut x = bayeslm::ndarray::Array2::from_shape_simple_fn((200, 101), || normal(&mut rng));
    let hidden = normals(&mut rng, 200);
    let nearly_sum = &x.column(1) + &x.column(2) + x.column(3) + &hidden * 0.05;
    x.column_mut(0).fill(1.0);
    x.column_mut(4).assign(&nearly_sum);
    let statistics = summarize(&Data { x, y: hidden + normals(&mut rng, 200) });
    let prior = ModelPrior::BetaBinomial { a: 1.0, b: 1.0 };
    let average =
        ModelAverage::sample(&statistics, GPrior::ZellnerSiow, prior, &Sampler::seeded(0));
    assert!(average.unwrap().inclusion_probabilities().iter().take(4).all(|&share| share > 0.99));
}
