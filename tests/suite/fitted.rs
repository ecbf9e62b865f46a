//! Every kind of result answers, and is checked, through one interface.

use bayeslm::averaging::{GPrior, ModelAverage, ModelPrior};
use bayeslm::dynamic::{Ar1, Drift, Forgetting, RandomWalk, Rolling};
use bayeslm::evaluate::{check_residuals, leave_one_out, leave_one_out_weighted, leverage};
use bayeslm::mcmc::Sampler;
use bayeslm::ndarray::{Array1, ArrayRef1, ArrayRef2, Axis, array, s};
use bayeslm::predict::Draws;
use bayeslm::shrinkage::horseshoe;
use bayeslm::{
    EmpiricalBayes, Error, Fitted, Likelihood, Marginal, Posterior, Predictive, Prior, Result,
    Scaling, Weights,
};

use crate::support::*;

pub fn every_kind(data @ Data { x, y }: &Data) -> Vec<Box<dyn Fitted>> {
    let statistics = summarize(data);
    let noise = Likelihood::unknown_variance();
    let run = Sampler::seeded(1);
    let prior = || flat(x.ncols());
    macro_rules! after_rows {
        ($model:expr) => {{
            let mut model = $model.unwrap();
            model.absorb(x, y).unwrap();
            Box::new(model)
        }};
    }
    let drift = Drift::from_sd(&Array1::ones(x.ncols())).unwrap().relative_to_noise();
    vec![
        Box::new(fit(standard_prior(x.ncols()), noise, data)),
        Box::new(EmpiricalBayes::<f64>::fit(&statistics, Scaling::Standardized).unwrap()),
        Box::new(horseshoe(&statistics, noise, 1.0, Scaling::Standardized, &run).unwrap()),
        Box::new(
            ModelAverage::enumerate(&statistics, GPrior::ZellnerSiow, ModelPrior::Uniform).unwrap(),
        ),
        after_rows!(Forgetting::new(prior(), noise, 0.95)),
        after_rows!(Rolling::new(prior(), noise, 20)),
        after_rows!(Ar1::with_rho_by_evidence(standard_prior(x.ncols()), noise, x, y)),
        after_rows!(RandomWalk::new(prior(), noise, drift).unwrap().with_drift_by_evidence(x, y)),
    ]
}

#[test]
fn each_kind_agrees_with_itself() {
    let data @ Data { x, y } = &random_data(40, 3, 1);
    for fit in every_kind(data) {
        let mean = fit.mean().unwrap();
        let covariance = fit.covariance().unwrap();
        let row = x.row(0);
        let summary = fit.summary(0.9).unwrap();
        let at = fit.predict(x).unwrap();
        close(summary.coefficients[2].mean, mean[2], 1e-10);
        close(fit.coefficient_named("x1").unwrap().variance(), covariance[[1, 1]], 1e-9);
        close(at.latent_variance()[0], row.dot(&covariance.dot(&row)), 1e-9);
        close(at.latent(0).unwrap().median(), fit.contrast(&row).unwrap().median(), 1e-9);
        close(at.observation(0).unwrap().variance(), at.observation_variance()[0], 1e-9);
        assert_eq!(summary.hyperparameters.len(), fit.hyperparameters().unwrap().len());

        let draws = fit.draw(&mut rng(1), 10_000).unwrap();
        same_covariance(&sample_covariance(&draws.coefficients), &covariance, 0.06);
        close(draws.noise_sds.mean().unwrap(), fit.noise_sd().unwrap().mean(), 0.01);
        let checks = check_residuals(&fit, x, y, 2).unwrap();
        all_close(&checks.residuals, &(y - x.dot(&mean)), 1e-9);
        assert!(leverage(&fit, x).unwrap().iter().all(|&leverage| leverage > 0.0));
    }
}

/// A user's model, which shows the crate only its draws.
struct Disguised(Posterior<f64>);

impl Fitted for Disguised {
    fn coefficient_names(&self) -> Vec<String> {
        self.0.coefficient_names()
    }
    fn rows(&self) -> f64 {
        self.0.rows()
    }
    fn draw(&self, rng: &mut dyn bayeslm::rand::Rng, count: usize) -> Result<Draws> {
        let draws = self.0.draw(rng, count)?;
        Draws::new(draws.coefficients, draws.noise_sds)
    }
    fn refit(
        &self,
        x: &ArrayRef2<f64>,
        y: &ArrayRef1<f64>,
        weights: Weights<'_, f64>,
    ) -> Result<Box<dyn Fitted>> {
        self.0.refit(x, y, weights)
    }
}

#[test]
fn importance_sampling_agrees_with_the_closed_form_and_refits_an_outlier() {
    let Data { mut x, mut y } = random_data(40, 3, 1);
    x[[7, 1]] = 9.0;
    y[7] = 30.0;
    let weights = Array1::from_shape_fn(40, |i| (i % 3) as f64);
    for weights in [Weights::Precision(weights.view()), Weights::Frequency(weights.view())] {
        let mut posterior = Posterior::from_prior(flat(3), Likelihood::unknown_variance());
        posterior.absorb_weighted(&x, &y, weights).unwrap();
        let expected = posterior.leave_one_out_weighted(&x, &y, weights).unwrap();
        let found = leave_one_out_weighted(&Disguised(posterior), &x, &y, weights).unwrap();
        assert!(found.refitted_rows().contains(&7) && !found.refitted_rows().contains(&1));
        all_close(&found.log_densities(), &expected.log_densities(), 0.03);
        all_close(&found.observation_variance(), &expected.observation_variance(), 0.1);
    }
}

#[test]
fn sampled_and_averaged_fits_leave_rows_out() {
    let Data { x, mut y } = random_data(20, 3, 1);
    y[3] += 9.0;
    for (kind, fit) in
        every_kind(&Data { x: x.clone(), y: y.clone() }).into_iter().enumerate().take(4)
    {
        let found = leave_one_out(&fit, &x, &y).unwrap();
        for row in [3, 10] {
            let others: Vec<usize> = (0..20).filter(|&i| i != row).collect();
            let refit =
                &every_kind(&Data { x: x.select(Axis(0), &others), y: y.select(Axis(0), &others) })
                    [kind];
            let expected =
                refit.predict(&x.slice(s![row..=row, ..])).unwrap().observation(0).unwrap();
            close(found.log_densities()[row], expected.ln_pdf(y[row]), 0.1);
        }
        assert!(message(leave_one_out(&fit, &x, &(&y * 2.0))).contains("exactly the rows"));
    }
}

#[test]
fn users_can_build_distributions() {
    let left = Marginal::normal(-1.0, 2.0).unwrap();
    let right = Marginal::student_t(3.0, 1.0, 4.0).unwrap();
    let both = Marginal::mixture([(1.0, left.clone()), (3.0, right.clone())]).unwrap();
    all_close(&[both.mean(), both.variance()], &[2.0, 5.5], 1e-14);
    let low = both.quantile(0.1).unwrap();
    close(0.25 * left.cdf(low) + 0.75 * right.cdf(low), 0.1, 1e-12);
    assert_eq!(Marginal::from_draws(&array![1.0, 2.0, 6.0]).unwrap().median(), 2.0);
    assert!(Marginal::normal(0.0, -1.0).is_err() && Marginal::<f64>::mixture([]).is_err());
    let at = Predictive::student_t(&array![1.0], &array![3.0], 4.0, 4.0).unwrap();
    close(at.observation(0).unwrap().variance(), 50.0, 1e-14);
}

#[test]
fn a_default_run_ends_mixed_or_in_an_error_with_its_draws() {
    let statistics = summarize(&random_data(8, 12, 1));
    let noise = Likelihood::unknown_variance();
    let longer =
        horseshoe(&statistics, noise, 1.0, Scaling::Standardized, &Sampler::seeded(1).chains(1))
            .unwrap();
    assert!(longer.has_mixed() && longer.noise_sd_draws().len() > 2500);

    // The noise is below the spacing of the floats at this mean, so the draws cannot differ.
    let stuck = summarize(&Data { x: array![[1.0], [1.0]], y: array![1e30, 1e30] });
    let error =
        horseshoe(&stuck, unit_noise(), 1.0, Scaling::AsGiven, &Sampler::seeded(1).chains(1))
            .unwrap_err();
    assert!(matches!(&error, Error::NotMixed { names, .. } if names == "x0"), "{error}");
    assert_eq!(error.unmixed_draws().unwrap().draws().nrows(), 80_000);
}

#[test]
fn a_named_prior_replaces_a_default_and_is_never_read_as_a_multiple() {
    let statistics = summarize(&five_rows()).with_names(["intercept", "x"]).unwrap();
    let weak = Prior::<f64>::weakly_informative(&statistics).unwrap();
    assert_eq!(
        weak.with_mean_sd("x", 1.0, 0.5),
        Prior::named(["intercept", "x"]).unwrap().with_mean_sd("x", 1.0, 0.5)
    );
    let relative = Prior::zellner_g(&statistics, 5.0).unwrap();
    assert!(
        message(relative.with_mean_sd("intercept", 0.0, 10.0)).contains("multiples of the noise")
    );
}
