//! Data with the fitted line and its two bands.

use ndarray::{Array1, Array2, ArrayRef1, ArrayRef2, Axis};

use super::MAX_POINTS;
use super::axis::{self, evenly};
use super::figure::{Figure, Ink};
use crate::answers::report::text::percent;
use crate::error::{Error, Result, check};
use crate::inference::fitted::Fitted;
use crate::real::{Real, narrow_vector, widen_array};

/// Enough points for a curve to look smooth.
const GRID_POINTS: usize = 120;

/// y against one column of `x`, with the posterior line, the OLS line, and bands of this mass for
/// the mean response and for a new observation. Rows with precision weights have no one
/// variance, so their fit gets no band for a new observation.
///
/// Other columns are held at their means, and the data are moved to those means along the
/// posterior fit. For columns that are functions of one input, use [`regression_curve`].
///
/// # Errors
/// If the rows are bad or there are none, there is no such column, `mass` is not strictly between 0
/// and 1, or the posterior is improper.
pub fn regression_line<F: Real>(
    fit: &dyn Fitted,
    x: &ArrayRef2<F>,
    y: &ArrayRef1<F>,
    column: usize,
    mass: f64,
) -> Result<Figure> {
    let names = fit.coefficient_names();
    check::outcomes(x.nrows(), y.len())?;
    check::columns(names.len(), x.ncols())?;
    check::data("x", x)?;
    check::data("y", y)?;
    check::index("column", column, x.ncols())?;
    let x = widen_array(x);
    let mut slopes = fit.mean()?;
    let means = x.mean_axis(Axis(0)).ok_or(Error::too_few_rows(0.0, "a figure"))?;
    slopes[column] = 0.0;
    let adjustments = (&x - &means).dot(&slopes);
    let rows = |grid: &Array1<f64>| {
        Ok(Array2::from_shape_fn((grid.len(), x.ncols()), |(i, j)| {
            if j == column { grid[i] } else { means[j] }
        }))
    };
    let figure = draw(fit, &x.column(column), &(widen_array(y) - &adjustments), rows, mass)?;
    let adjusted = adjustments.iter().any(|&adjustment| adjustment != 0.0);
    let y_label = if adjusted { "y, with the other columns at their means" } else { "y" };
    Ok(figure.with_x_label(&names[column]).with_y_label(y_label))
}

/// As [`regression_line`], for a model whose columns `basis` makes from one input, such as
/// `|x| features::polynomial(x, 3)`.
///
/// # Errors
/// As [`regression_line`], and if `basis` fails or gives the wrong shape.
pub fn regression_curve<F: Real>(
    fit: &dyn Fitted,
    x: &ArrayRef1<F>,
    y: &ArrayRef1<F>,
    basis: impl Fn(&ArrayRef1<F>) -> Result<Array2<F>>,
    mass: f64,
) -> Result<Figure> {
    check::outcomes(x.len(), y.len())?;
    check::data("x", x)?;
    check::data("y", y)?;
    let rows = |grid: &Array1<f64>| Ok(widen_array(&basis(&narrow_vector(grid.iter().copied()))?));
    draw(fit, &widen_array(x), &widen_array(y), rows, mass)
}

fn draw(
    fit: &dyn Fitted,
    x: &ArrayRef1<f64>,
    y: &ArrayRef1<f64>,
    rows_at: impl Fn(&Array1<f64>) -> Result<Array2<f64>>,
    mass: f64,
) -> Result<Figure> {
    let range = axis::AxisRange::covering(x.iter().copied())?;
    let (low, high) = x.fold((range.high, range.low), |(low, high), &x| (low.min(x), high.max(x)));
    let (low, high) = if low < high { (low, high) } else { (range.low, range.high) };
    let grid: Vec<f64> = evenly(low, high, GRID_POINTS).collect();
    let rows = rows_at(&grid.clone().into())?;
    check::size("rows from the basis, one for each input", grid.len(), rows.nrows())?;
    let at = fit.predict(&rows)?;

    let every = x.len().div_ceil(MAX_POINTS);
    let data_label = if every > 1 { format!("Data (1 row in {every})") } else { "Data".to_owned() };
    let mut figure = Figure::new("The fit and its two uncertainties", "x", "y");
    let statistics = fit.statistics();
    if !statistics.as_ref().is_some_and(|statistics| statistics.tally().unequal_noise) {
        let label = format!("New observation, {}", percent(mass));
        figure = figure.with_band(label, Ink::Orange, &grid, &at.observation_intervals(mass)?);
    }
    figure = figure
        .with_band(
            format!("Mean response, {}", percent(mass)),
            Ink::Blue,
            &grid,
            &at.latent_intervals(mass)?,
        )
        .with_points(data_label, Ink::Grey, x.iter().copied().zip(y.iter().copied()).step_by(every))
        .with_line("Posterior mean", Ink::Blue, grid.iter().copied().zip(at.mean()));
    if let Some(Ok(ols)) = statistics.map(|statistics| statistics.ols()) {
        figure = figure.with_line(
            "OLS",
            Ink::Vermilion,
            grid.iter().copied().zip(rows.dot(&ols.coefficients())),
        );
    }
    Ok(figure)
}
