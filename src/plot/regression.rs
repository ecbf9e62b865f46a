//! Data with the fitted line and its two bands.

use ndarray::{Array1, Array2, ArrayRef1, ArrayRef2, Axis};

use super::axis::{self, evenly};
use super::figure::{Figure, Ink};
use super::percent;
use crate::error::{Error, Result, check};
use crate::posterior::Posterior;
use crate::real::{Real, narrow_vector, widen_array};

/// More dots than this hide each other and bloat the file.
const MAX_POINTS: usize = 2000;

/// y against one column of `x`, with the posterior line, the OLS line, and bands of this mass for
/// the mean response and for a new observation.
///
/// Other columns are held at their means, and the data are moved to those means along the
/// posterior fit. For columns that are functions of one input, use [`regression_curve`].
///
/// # Errors
/// If the rows are bad or there are none, there is no such column, `mass` is not strictly between 0
/// and 1, or the posterior is improper.
pub fn regression_line<F: Real>(
    posterior: &Posterior<F>,
    x: &ArrayRef2<F>,
    y: &ArrayRef1<F>,
    column: usize,
    mass: f64,
) -> Result<Figure> {
    posterior.statistics().check_rows(x, y)?;
    check::index("column", column, x.ncols())?;
    let (x, mut slopes) = (widen_array(x), Array1::from(posterior.solution()?.mean()));
    let means = x.mean_axis(Axis(0)).ok_or(Error::TooFewRows { rows: 0.0, purpose: "a figure" })?;
    slopes[column] = 0.0;
    let adjustments = (&x - &means).dot(&slopes);
    let rows = |grid: &Array1<f64>| {
        Ok(Array2::from_shape_fn((grid.len(), x.ncols()), |(i, j)| {
            if j == column { grid[i] } else { means[j] }
        }))
    };
    let figure = draw(posterior, &x.column(column), &(widen_array(y) - &adjustments), rows, mass)?;
    let adjusted = adjustments.iter().any(|&adjustment| adjustment != 0.0);
    let y_label = if adjusted { "y, with the other columns at their means" } else { "y" };
    Ok(figure.with_x_label(posterior.statistics().names.heading(column)).with_y_label(y_label))
}

/// As [`regression_line`], for a model whose columns `basis` makes from one input, such as
/// `|x| features::polynomial(x, 3)`.
///
/// # Errors
/// As [`regression_line`], and if `basis` fails or gives the wrong shape.
pub fn regression_curve<F: Real>(
    posterior: &Posterior<F>,
    x: &ArrayRef1<F>,
    y: &ArrayRef1<F>,
    basis: impl Fn(&ArrayRef1<F>) -> Result<Array2<F>>,
    mass: f64,
) -> Result<Figure> {
    check::outcomes(x.len(), y.len())?;
    check::data("x", x)?;
    check::data("y", y)?;
    let rows = |grid: &Array1<f64>| Ok(widen_array(&basis(&narrow_vector(grid.iter().copied()))?));
    draw(posterior, &widen_array(x), &widen_array(y), rows, mass)
}

fn draw<F: Real>(
    posterior: &Posterior<F>,
    x: &ArrayRef1<f64>,
    y: &ArrayRef1<f64>,
    rows_at: impl Fn(&Array1<f64>) -> Result<Array2<f64>>,
    mass: f64,
) -> Result<Figure> {
    let range = axis::Axis::covering(x.iter().copied())?;
    let (low, high) = x.fold((range.high, range.low), |(low, high), &x| (low.min(x), high.max(x)));
    let grid: Vec<f64> =
        if low < high { evenly(low, high, 120) } else { evenly(range.low, range.high, 120) }
            .collect();
    let rows = rows_at(&grid.clone().into())?;
    check::size("rows from the basis, one for each input", grid.len(), rows.nrows())?;
    let at = posterior.predict_any(&rows)?;

    let every = x.len().div_ceil(MAX_POINTS);
    let data_label = if every > 1 { format!("Data (1 row in {every})") } else { "Data".to_owned() };
    let mut figure = Figure::new("The fit and its two uncertainties", "x", "y")
        .with_band(
            format!("New observation, {}", percent(mass)),
            Ink::Orange,
            &grid,
            &at.observation_intervals(mass)?,
        )
        .with_band(
            format!("Mean response, {}", percent(mass)),
            Ink::Blue,
            &grid,
            &at.latent_intervals(mass)?,
        )
        .with_points(data_label, Ink::Grey, x.iter().copied().zip(y.iter().copied()).step_by(every))
        .with_line("Posterior mean", Ink::Blue, grid.iter().copied().zip(at.mean()));
    if let Ok(ols) = posterior.statistics().ols() {
        figure = figure.with_line(
            "OLS",
            Ink::Vermilion,
            grid.iter().copied().zip(rows.dot(&ols.coefficients())),
        );
    }
    Ok(figure)
}
