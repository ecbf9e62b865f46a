//! Averaging over subsets, against fitting each subset for itself.

use bayeslm::averaging::{GPrior, ModelAverage, ModelPrior, ModelSpace};
use bayeslm::evaluate::{Model, log_bayes_factor};
use bayeslm::ndarray::{Array1, Array2, Axis, array, s};
use bayeslm::{Error, Likelihood, Posterior, Prior, Statistics};

use crate::expected::quadrature::ZELLNER_SIOW;
use crate::support::*;

fn weak_signal(rows: usize, columns: usize) -> Statistics {
    let Data { x, y } = formula_data(rows, columns);
    Statistics::from_rows(&x, &(y - &x.column(1) * 1.7 + &x.column(2) * 0.7)).unwrap()
}

#[test]
fn enumeration_matches_one_posterior_for_each_subset() {
    let statistics = weak_signal(25, 12);
    let noise = Likelihood::unknown_variance();
    let prior = ModelPrior::BetaBinomial { a: 1.0, b: 1.0 };
    let average =
        ModelSpace::new(GPrior::Fixed(9.0), prior).keeping(&[5]).enumerate(&statistics).unwrap();

    let mut mean = Array1::zeros(12);
    let mut second = Array2::zeros((12, 12));
    let mut inclusion = Array1::zeros(12);
    let mut models = Vec::new();
    for mask in (0..1usize << 12).filter(|mask| mask & 0b100001 == 0b100001) {
        let columns: Vec<usize> = (0..12).filter(|j| mask >> j & 1 == 1).collect();
        let selected = statistics.select(&columns).unwrap();
        let prior = Prior::zellner_g(&selected, 9.0).unwrap();
        let model = Model::new(prior.clone(), noise);
        let null = Model::new(flat(1), noise).on_columns(&[0]);
        let subsets_of_this_size: f64 =
            (0..columns.len() - 2).map(|i| (10 - i) as f64 / (i + 1) as f64).product();
        let weight =
            log_bayes_factor(&selected, &model, &null).unwrap().exp() / subsets_of_this_size;
        let posterior = Posterior::from_statistics(prior, noise, &selected).unwrap();
        let place = Array2::<f64>::eye(12).select(Axis(1), &columns);
        let placed = place.dot(&posterior.mean().unwrap()).insert_axis(Axis(1));
        mean.scaled_add(weight, &placed.column(0));
        second.scaled_add(
            weight,
            &(place.dot(&posterior.covariance().unwrap()).dot(&place.t())
                + placed.dot(&placed.t())),
        );
        inclusion.scaled_add(weight, &place.sum_axis(Axis(1)));
        models.push((columns, weight));
    }
    let total: f64 = inclusion[0];
    let mean = (mean / total).insert_axis(Axis(1));
    all_close(&average.inclusion_probabilities(), (inclusion / total).slice(s![1..]), 1e-12);
    all_close(&average.mean(), &mean, 1e-12);
    same_covariance(&average.covariance(), &(second / total - mean.dot(&mean.t())), 1e-11);

    models.sort_by(|a, b| b.1.total_cmp(&a.1));
    for count in [0, 3, 200, 5000] {
        let best = average.best_models(count);
        assert_eq!(best.len(), count.min(1024));
        for (found, (columns, weight)) in best.iter().zip(&models) {
            assert_eq!(&found.columns, columns);
            close(found.probability, weight / total, 1e-11);
        }
    }
}

#[test]
fn zellner_siow_matches_adaptive_quadrature() {
    for (rows, [inclusion, mean, sd, prediction]) in [12, 200].into_iter().zip(ZELLNER_SIOW) {
        let average = ModelAverage::enumerate(
            &weak_signal(rows, 6),
            GPrior::ZellnerSiow,
            ModelPrior::Uniform,
        )
        .unwrap();
        all_close(&average.inclusion_probabilities(), &inclusion, 1e-9);
        all_close(average.mean().slice(s![1..]), &mean, 1e-9);
        all_close(average.covariance().diag().sqrt().slice(s![1..]), &sd, 1e-9);
        let at = average.predict(&array![[1.0, 0.5, -2.0, 3.0, 1.0, 0.0]]).unwrap();
        all_close(
            &[at.mean()[0], at.latent_variance()[0], at.observation_variance()[0]],
            &prediction[..3],
            1e-9,
        );
    }
}

#[test]
fn draws_agree_with_the_exact_answers() {
    for g_prior in [GPrior::Fixed(4.0), GPrior::ZellnerSiow] {
        let average =
            ModelAverage::enumerate(&weak_signal(30, 15), g_prior, ModelPrior::Binomial(0.2))
                .unwrap();
        let average = average.with_draws(60_000, 1).unwrap();
        let draws = average.draws();
        let errors = (average.covariance().diag().to_owned() / 60_000.0).sqrt();
        assert!(
            ((draws.mean_axis(Axis(0)).unwrap() - average.mean()) / errors)
                .iter()
                .all(|z| z.abs() < 4.0)
        );
        // A column that is seldom included has heavy tails, so each entry gets its own error.
        let deviations = &draws - &average.mean();
        for ((i, j), expected) in average.covariance().indexed_iter() {
            let products = &deviations.column(i) * &deviations.column(j);
            assert!(
                (products.mean().unwrap() - expected).abs()
                    < 4.0 * (products.var(1.0) / 60_000.0).sqrt()
            );
        }
        let included =
            draws.slice(s![.., 1..]).mapv(|b| f64::from(b != 0.0)).mean_axis(Axis(0)).unwrap();
        for (found, expected) in included.into_iter().zip(average.inclusion_probabilities()) {
            assert!(
                (found - expected).abs() <= 4.0 * (expected * (1.0 - expected) / 60_000.0).sqrt()
            );
        }

        let summary = average.summary(0.95).unwrap();
        assert!(summary.to_string().contains("P(in)") && summary.coefficients[9].median == 0.0);
        close(summary.coefficients[1].sd, average.covariance()[[1, 1]].sqrt(), 1e-13);
    }
}

#[test]
fn collinear_subsets_have_probability_zero() {
    let Data { mut x, y } = random_data(20, 5, 1);
    let sum = &x.column(1) + &x.column(2);
    x.column_mut(3).assign(&sum);
    x.column_mut(4).fill(0.3);
    let statistics = Statistics::from_rows(&x, &y).unwrap();
    for g_prior in [GPrior::Fixed(20.0), GPrior::ZellnerSiow] {
        let average = ModelAverage::enumerate(&statistics, g_prior, ModelPrior::Uniform).unwrap();
        let models = average.best_models(100);
        assert!(models.len() == 7 && models.iter().all(|model| model.columns.len() < 4));
        close(models.iter().map(|model| model.probability).sum(), 1.0, 1e-13);
        assert_eq!((average.inclusion_probabilities()[3], average.mean()[4]), (0.0, 0.0));
        assert!(!average.summary(0.9).unwrap().to_string().contains("NaN"));
    }
    let always = ModelSpace::new(GPrior::ZellnerSiow, ModelPrior::Uniform)
        .keeping(&[1, 2, 3])
        .enumerate(&statistics);
    assert!(matches!(always, Err(Error::Unidentified { .. })));
}

#[test]
fn few_rows_and_no_candidates_still_work() {
    for (rows, columns) in [(3, 6), (5, 8), (6, 1)] {
        let Data { x, y } = random_data(rows, columns, 1);
        let statistics = Statistics::from_rows(&x, &y).unwrap();
        let average =
            ModelAverage::enumerate(&statistics, GPrior::ZellnerSiow, ModelPrior::Uniform).unwrap();
        assert!(average.best_models(999).iter().all(|model| model.columns.len() <= rows));
        assert_eq!(average.covariance()[[0, 0]].is_finite(), rows > 3);
        assert!(!average.summary(0.9).unwrap().to_string().contains("NaN"));
    }
}

#[test]
fn what_cannot_be_enumerated_is_refused() {
    let refusal = |Data { x, y }: Data, g_prior| {
        message(ModelAverage::enumerate(
            &Statistics::from_rows(&x, &y).unwrap(),
            g_prior,
            ModelPrior::Uniform,
        ))
    };
    assert_eq!(
        refusal(random_data(40, 27, 1), GPrior::Fixed(1.0)),
        "26 candidates to enumerate, and not sample, is more than the limit of 25"
    );
    assert!(
        refusal(two_rows(), GPrior::Fixed(1.0)).starts_with("model averaging needs an intercept")
    );
    assert!(refusal(five_rows(), GPrior::Fixed(0.0)).starts_with("g is 0.0"));
    assert!(
        refusal(Data { x: line(0.0, 4), y: array![1.0, 2.0, 3.0, 4.0] }, GPrior::ZellnerSiow)
            .contains("perfectly")
    );
}
