//! Tails and quantiles from half a degree of freedom to a billion.

use bayeslm::Posterior;

use crate::expected::distributions::*;
use crate::support::*;

/// Its coefficient is a standard t, and its noise variance InvGamma(ν/2, ν/2).
fn with_degrees(nu: f64) -> Posterior<f64> {
    Posterior::from_prior(standard_prior(1).relative_to_noise(), inverse_gamma(nu / 2.0, nu / 2.0))
}

#[test]
fn student_t_matches_mpmath() {
    for [nu, point, tail, ln_pdf] in STUDENT {
        let t = with_degrees(nu).coefficient(0).unwrap();
        close(t.probability_above(point), tail, 1e-10);
        close(t.cdf(-point), tail, 1e-10);
        close(t.cdf(point), 1.0 - tail, 1e-10);
        close(t.quantile(tail).unwrap(), -point, 1e-10);
        close(t.ln_pdf(point), ln_pdf, 1e-12);
    }
}

#[test]
fn the_noise_matches_mpmath() {
    for [nu, point, tail, ln_pdf] in VARIANCE_BELOW {
        let variance = with_degrees(nu).noise_variance().unwrap();
        close(variance.cdf(point), tail, 1e-9);
        close(variance.quantile(tail).unwrap(), point, 1e-10);
        close(variance.ln_pdf(point), ln_pdf, 1e-9);
        close(with_degrees(nu).noise_sd().unwrap().quantile(tail).unwrap(), point.sqrt(), 1e-10);
    }
    for [nu, point, tail, _] in VARIANCE_ABOVE {
        let variance = with_degrees(nu).noise_variance().unwrap();
        close(variance.probability_above(point), tail, 1e-9);
        // 1 − tail is rounded, so the quantile is checked through the tail that it stands for.
        close(
            variance.probability_above(variance.quantile(1.0 - tail).unwrap()),
            1.0 - (1.0 - tail),
            1e-9,
        );
    }
    for [nu, mean, sd] in SD_MOMENTS {
        let noise = with_degrees(nu).noise_sd().unwrap();
        close(noise.mean(), mean, 1e-12);
        close(noise.sd(), sd, 1e-9);
    }
}

/// The value is mpmath's √2·erfinv(2e-10 − 1).
#[test]
fn the_normal_keeps_its_digits_in_the_tail() {
    let normal = standard_prior(1).coefficient(0).unwrap();
    close(normal.quantile(1e-10).unwrap(), -6.361340902404056, 1e-14);
    for tail in [1e-300, 1e-30, 1e-3, 0.2, 0.5, 0.9] {
        close(normal.cdf(normal.quantile(tail).unwrap()), tail, 1e-12);
    }
}

#[test]
fn a_missing_variance_is_infinite_and_the_rest_still_works() {
    let cauchy = with_degrees(1.0);
    let t = cauchy.coefficient(0).unwrap();
    assert_eq!((t.mean(), t.median(), t.variance()), (0.0, 0.0, f64::INFINITY));
    close(t.interval(0.5).unwrap().1, 1.0, 1e-13);
    assert_eq!(cauchy.covariance().unwrap()[[0, 0]], f64::INFINITY);
    assert_eq!(cauchy.noise_variance().unwrap().mean(), f64::INFINITY);
    let at = cauchy.predict(&bayeslm::ndarray::array![[0.0]]).unwrap();
    assert_eq!((at.latent_variance()[0], at.observation_variance()[0]), (0.0, f64::INFINITY));
    close(with_degrees(4.0).coefficient(0).unwrap().variance(), 2.0, 1e-14);
}

#[test]
fn extreme_arguments_give_no_nan() {
    let independent = fit(standard_prior(1), inverse_gamma(0.01, 0.01), &two_rows());
    for posterior in [with_degrees(0.01), with_degrees(3.0), with_degrees(1e15), independent] {
        for marginal in [posterior.coefficient(0).unwrap(), posterior.noise_variance().unwrap()] {
            let points = [f64::NEG_INFINITY, -1e308, -1.0, 0.0, 1e-308, 1.0, 1e308, f64::INFINITY];
            let cdfs = points.map(|point| marginal.cdf(point));
            assert!(cdfs.is_sorted() && cdfs[0] == 0.0 && cdfs[7] == 1.0, "{cdfs:?}");
            assert!(points.iter().all(|&point| marginal.ln_pdf(point) < f64::INFINITY));
            let quantiles =
                [1e-300, 1e-10, 0.5, 1.0 - 1e-16].map(|q| marginal.quantile(q).unwrap());
            assert!(quantiles.is_sorted(), "{quantiles:?}");
        }
    }
}
