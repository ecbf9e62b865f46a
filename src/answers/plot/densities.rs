//! Densities on one pair of axes.

use super::axis::evenly;
use super::figure::{Figure, Ink, Marks, Point};
use crate::error::Result;
use crate::inference::estimate::Estimate;
use crate::inference::fitted::{Fitted, Private};
use crate::likelihood::{Likelihood, Noise};
use crate::numerics::marginal::Marginal;
use crate::posterior::{Posterior, Scale};
use crate::predict::Predictive;
use crate::prior::Prior;
use crate::real::Real;

/// A curve is shown over this mass, but for no more than so many times the width of its body, which
/// is one sd each way.
const SHOWN_MASS: f64 = 0.9995;
const BODY_MASS: f64 = 0.68;
const BODIES_BEYOND: f64 = 2.0;

/// A prior up to this many times as wide as the other curves has its centre shown.
const NEAR_PRIOR: f64 = 8.0;

/// Beside its prior, a posterior has this share of its width on each side.
const BEYOND: f64 = 0.4;

/// Enough points for a curve to look smooth.
const CURVE_POINTS: usize = 160;

struct Curve {
    label: &'static str,
    ink: Ink,
    marginal: Marginal<f64>,
}

/// One coefficient's prior, likelihood and posterior.
///
/// The likelihood is the posterior under a flat prior with the same noise model, so it uses a known
/// σ if there is one. It is left out where that is improper. The prior is drawn for a [`Posterior`],
/// unless it is flat.
///
/// # Errors
/// If there is no such coefficient, or the posterior is improper.
pub fn coefficient_densities(fit: &dyn Fitted, index: usize) -> Result<Figure> {
    let own = fit.coefficient(index)?;
    let posterior = fit.exact_posterior(Private);
    let noise = match (&posterior, fit.noise_sd()?) {
        (Some(posterior), _) => posterior.likelihood(),
        (None, sd) if sd.sd() == 0.0 && sd.mean() > 0.0 => Likelihood::known_sd(sd.mean())?,
        (None, _) => Likelihood::unknown_variance(),
    };
    let mut curves = vec![Curve { label: "Posterior", ink: Ink::Blue, marginal: own }];
    let likelihood = fit.statistics().map(|statistics| {
        Posterior::from_statistics(Prior::flat(statistics.columns())?, noise, &statistics)?
            .coefficient(index)
    });
    if let Some(Ok(likelihood)) = likelihood {
        curves.insert(0, Curve { label: "Likelihood", ink: Ink::Vermilion, marginal: likelihood });
    }
    let (mut low, mut high) = span(&curves)?;
    let name = fit.coefficient_names().swap_remove(index);
    let mut title = format!("What the rows say about {name}");
    match posterior.map(|posterior| prior_curve(&posterior, index)).transpose()? {
        Some(Some(prior)) => {
            // A vague prior may run off the edges, so that the other curves stay legible.
            let (from, to) = extent(&prior.marginal)?;
            let reach = high - low;
            let center = prior.marginal.mean();
            let near = to - from < NEAR_PRIOR * reach;
            low = low.min(from.max(if near { low.min(center) } else { low } - reach));
            high = high.max(to.min(if near { high.max(center) } else { high } + reach));
            curves.insert(0, prior);
        }
        Some(None) => title.push_str(" (flat prior)"),
        None => {}
    }
    draw(Figure::new(title, format!("Coefficient of {name}"), "Density"), curves, (low, high))
}

/// The densities of the mean response and of a new observation, at one row of a prediction.
///
/// # Errors
/// If there is no such row.
pub fn predictive_densities<F: Real>(predictive: &Predictive<F>, row: usize) -> Result<Figure> {
    let curves = vec![
        Curve {
            label: "New observation",
            ink: Ink::Orange,
            marginal: predictive.observation(row)?.cast(),
        },
        Curve {
            label: "Mean response (latent)",
            ink: Ink::Blue,
            marginal: predictive.latent(row)?.cast(),
        },
    ];
    let range = span(&curves)?;
    draw(
        Figure::new("The mean response and a new observation, at one input", "y", "Density"),
        curves,
        range,
    )
}

/// A quantity's posterior, over as much of its prior as lies near that.
pub(crate) fn prior_and_posterior(
    line: &Estimate,
    posterior: &Marginal<f64>,
    noise_sd: f64,
) -> Result<Figure> {
    let (from, to) = extent(posterior)?;
    let least = if line.is_scale { 0.0 } else { f64::NEG_INFINITY };
    let range = ((from - BEYOND * (to - from)).max(least), to + BEYOND * (to - from));
    let title = match line.prior() {
        Some(prior) => format!("{}, whose prior is {prior}", line.name),
        None => format!("{}: its posterior", line.name),
    };
    let mut figure = Figure::new(title, &line.name, "Density");
    let on_prior = |x: f64| Some(Point { x, y: line.prior?.ln_density(x, noise_sd)?.exp() });
    if let Some(points) = evenly(range.0, range.1, CURVE_POINTS).map(on_prior).collect() {
        figure = figure.with("Prior", Ink::Green, Marks::Density(points));
    }
    draw(
        figure,
        vec![Curve { label: "Posterior", ink: Ink::Blue, marginal: posterior.clone() }],
        range,
    )
}

fn prior_curve(posterior: &Posterior<f64>, index: usize) -> Result<Option<Curve>> {
    let prior = &posterior.prior().belief;
    let noise = posterior.likelihood().noise;
    let (label, scale) = match noise {
        _ if !prior.relative => ("Prior", Scale::known(1.0)),
        Noise::Unknown(noise_prior) if !noise_prior.is_proper() || noise_prior.half.is_some() => {
            ("Prior, at the median σ", Scale::known(posterior.noise_sd()?.median()))
        }
        _ => ("Prior", Scale::after(noise, 0.0, 0.0)),
    };
    Ok(prior.marginal_sd(index).map(|sd| Curve {
        label,
        ink: Ink::Green,
        marginal: scale.marginal(prior.mean[index], sd, 0.0),
    }))
}

/// Nearly all of a light-tailed distribution, and the body of a heavy-tailed one.
fn extent(marginal: &Marginal<f64>) -> Result<(f64, f64)> {
    let (low, high) = marginal.interval(SHOWN_MASS)?;
    let (inner_low, inner_high) = marginal.interval(BODY_MASS)?;
    let reach = BODIES_BEYOND * (inner_high - inner_low);
    Ok((low.max(inner_low - reach), high.min(inner_high + reach)))
}

fn span(curves: &[Curve]) -> Result<(f64, f64)> {
    let mut low = f64::INFINITY;
    let mut high = f64::NEG_INFINITY;
    for curve in curves {
        let (from, to) = extent(&curve.marginal)?;
        low = low.min(from);
        high = high.max(to);
    }
    Ok((low, high))
}

fn draw(mut figure: Figure, curves: Vec<Curve>, (low, high): (f64, f64)) -> Result<Figure> {
    for Curve { label, ink, marginal } in curves {
        // A curve has points of its own too, so that a narrow peak is not stepped over.
        let (from, to) = extent(&marginal)?;
        let own = evenly(from, to, CURVE_POINTS).filter(|x| (low..=high).contains(x));
        let mut x: Vec<f64> = evenly(low, high, CURVE_POINTS).chain(own).collect();
        x.sort_by(f64::total_cmp);
        let points = x.into_iter().map(|x| Point { x, y: marginal.ln_pdf(x).exp() }).collect();
        figure = figure.with(label, ink, Marks::Density(points));
    }
    Ok(figure)
}
