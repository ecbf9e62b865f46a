//! Pareto smoothing of importance weights, after Vehtari, Simpson, Gelman, Yao and Gabry (2024).

use crate::numerics::marginal::normalized;

/// The paper's tail: this share of the draws, or this many times the root of their number if less.
const TAIL_SHARE: f64 = 0.2;
const TAIL_PER_ROOT: f64 = 3.0;

/// Log weights that are closer than this are equal, and have no tail.
const EQUAL: f64 = 1e-9;

/// The paper's prior draws the shape to ½ with the weight of this many draws.
const PRIOR_DRAWS: f64 = 10.0;

/// Zhang and Stephens average over this many rates, and the root of the number of values more.
const LEAST_NODES: usize = 30;

/// Replaces the largest log weights by the quantiles of a generalised Pareto distribution fitted to
/// them, and returns its shape: the weights have 1/shape moments. It is NaN if there is no fit.
pub(super) fn smooth(ln_weights: &mut [f64]) -> f64 {
    let count = ln_weights.len();
    let length =
        (TAIL_SHARE * count as f64).min(TAIL_PER_ROOT * (count as f64).sqrt()).ceil() as usize;
    let mut order: Vec<(f64, usize)> = ln_weights.iter().copied().zip(0..).collect();
    let (_, &mut (cutoff, _), tail) =
        order.select_nth_unstable_by(count - length - 1, |(a, _), (b, _)| a.total_cmp(b));
    tail.sort_unstable_by(|(a, _), (b, _)| a.total_cmp(b));
    let (largest, _) = tail[length - 1];
    if largest - cutoff < EQUAL {
        return 0.0;
    }
    let floor = (cutoff - largest).exp();
    let (shape, scale) =
        fit(&tail.iter().map(|(ln, _)| (ln - largest).exp() - floor).collect::<Vec<_>>());
    for (rank, &(_, i)) in tail.iter().enumerate() {
        let ln_beyond = (-(rank as f64 + 0.5) / length as f64).ln_1p();
        let excess = scale * (-shape * ln_beyond).exp_m1() / shape;
        ln_weights[i] = largest + (floor + excess).ln().min(0.0);
    }
    shape
}

/// Zhang and Stephens' (2009) shape and scale for rising values, the shape drawn a little to ½.
fn fit(values: &[f64]) -> (f64, f64) {
    let count = values.len() as f64;
    let nodes = LEAST_NODES + count.sqrt() as usize;
    let quartile = values[(count / 4.0 + 0.5) as usize - 1];
    let rate = |j: usize| {
        values[values.len() - 1].recip()
            + (1.0 - (nodes as f64 / (j as f64 + 0.5)).sqrt()) / (3.0 * quartile)
    };
    let shape_at =
        |rate: f64| values.iter().map(|value| (-rate * value).ln_1p()).sum::<f64>() / count;
    let profile = |j: usize| {
        let shape = shape_at(rate(j));
        count * ((-rate(j) / shape).ln() - shape - 1.0)
    };
    let weights = normalized(&(0..nodes).map(profile).collect::<Vec<_>>());
    let rate: f64 = weights.iter().enumerate().map(|(j, weight)| weight * rate(j)).sum();
    let shape = shape_at(rate);
    ((shape * count + 0.5 * PRIOR_DRAWS) / (count + PRIOR_DRAWS), -shape / rate)
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;

    /// From R's loo 2.5.1: `psis(-0.6 * log((1:1000 - 0.5) / 1000) + 0.1 * sin(1:1000), r_eff = 1)`.
    #[test]
    fn agrees_with_the_loo_package() {
        let ratio = |i: i32| -0.6 * ((f64::from(i) - 0.5) / 1000.0).ln() + 0.1 * f64::from(i).sin();
        let mut ln_weights: Vec<f64> = (1..=1000).map(ratio).collect();
        assert_abs_diff_eq!(super::smooth(&mut ln_weights), 0.604315545715, epsilon = 1e-10);
        assert_abs_diff_eq!(ln_weights[1] - ln_weights[999], 3.812039431851, epsilon = 1e-10);
    }
}
