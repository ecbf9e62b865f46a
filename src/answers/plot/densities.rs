//! Densities on one pair of axes.

use super::axis::evenly;
use super::figure::{Figure, Ink, Marks};
use crate::error::Result;
use crate::inference::fitted::Fitted;
use crate::likelihood::{Likelihood, Noise};
use crate::numerics::marginal::Marginal;
use crate::numerics::real::Real;
use crate::posterior::{Posterior, Scale};
use crate::predict::Predictive;
use crate::prior::Prior;

type Curve = (&'static str, Ink, Marginal<f64>);

/// One coefficient's prior, likelihood and posterior.
///
/// The likelihood is the posterior under a flat prior with the same noise model, so it uses a known
/// σ if there is one. It is left out where that is improper. The prior is drawn for a [`Posterior`],
/// unless it is flat.
///
/// # Errors
/// If there is no such coefficient, or the posterior is improper.
pub fn coefficient_densities(fit: &dyn Fitted, index: usize) -> Result<Figure> {
    let (own, posterior) = (fit.coefficient(index)?, fit.to_posterior());
    let noise = match (&posterior, fit.noise_sd()?) {
        (Some(posterior), _) => posterior.likelihood(),
        (None, sd) if sd.sd() == 0.0 && sd.mean() > 0.0 => Likelihood::known_sd(sd.mean())?,
        (None, _) => Likelihood::unknown_variance(),
    };
    let mut curves = vec![("Posterior", Ink::Blue, own)];
    let likelihood = fit.statistics().map(|statistics| {
        Posterior::from_statistics(Prior::flat(statistics.columns())?, noise, &statistics)?
            .coefficient(index)
    });
    if let Some(Ok(likelihood)) = likelihood {
        curves.insert(0, ("Likelihood", Ink::Vermilion, likelihood));
    }
    let (mut low, mut high) = span(&curves)?;
    let name = fit.coefficient_names().swap_remove(index);
    let mut title = format!("What the rows say about {name}");
    match posterior.map(|posterior| prior_curve(&posterior, index)).transpose()? {
        Some(Some(prior)) => {
            // A vague prior may run off the edges, so that the other curves stay legible.
            let ((from, to), reach, center) = (extent(&prior.2)?, high - low, prior.2.mean());
            let near = to - from < 8.0 * reach;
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
        ("New observation", Ink::Orange, predictive.observation(row)?.cast()),
        ("Mean response (latent)", Ink::Blue, predictive.latent(row)?.cast()),
    ];
    let range = span(&curves)?;
    draw(Figure::new("Two uncertainties at one input", "y", "Density"), curves, range)
}

fn prior_curve(posterior: &Posterior<f64>, index: usize) -> Result<Option<Curve>> {
    let (prior, noise) = (&posterior.prior().belief, posterior.likelihood().noise);
    let (label, scale) = match noise {
        _ if !prior.relative => ("Prior", Scale::known(1.0)),
        Noise::Unknown(noise_prior) if !noise_prior.is_proper() || noise_prior.half.is_some() => {
            ("Prior, at the median σ", Scale::known(posterior.noise_sd()?.median()))
        }
        _ => ("Prior", Scale::after(noise, 0.0, 0.0)),
    };
    Ok(prior
        .marginal_sd(index)
        .map(|sd| (label, Ink::Green, scale.marginal(prior.mean[index], sd, 0.0))))
}

/// Nearly all of a light-tailed distribution, and the body of a heavy-tailed one.
fn extent(marginal: &Marginal<f64>) -> Result<(f64, f64)> {
    let ((low, high), (inner_low, inner_high)) =
        (marginal.interval(0.9995)?, marginal.interval(0.68)?);
    let reach = 2.0 * (inner_high - inner_low);
    Ok((low.max(inner_low - reach), high.min(inner_high + reach)))
}

fn span(curves: &[Curve]) -> Result<(f64, f64)> {
    curves.iter().try_fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), curve| {
        extent(&curve.2).map(|(from, to)| (low.min(from), high.max(to)))
    })
}

fn draw(mut figure: Figure, curves: Vec<Curve>, (low, high): (f64, f64)) -> Result<Figure> {
    for (label, ink, marginal) in curves {
        // A curve has points of its own too, so that a narrow peak is not stepped over.
        let (from, to) = extent(&marginal)?;
        let own = evenly(from, to, 160).filter(|x| (low..=high).contains(x));
        let mut x: Vec<f64> = evenly(low, high, 160).chain(own).collect();
        x.sort_by(f64::total_cmp);
        let points = x.into_iter().map(|x| (x, marginal.ln_pdf(x).exp())).collect();
        figure = figure.with(label, ink, Marks::Density(points));
    }
    Ok(figure)
}
