//! Keeps the digits when one term's effects are thousands of times the noise.
//!
//! Cross-products of the rows then lose the noise in their rounding. So each group's least-squares
//! fit B is taken off the dense columns D, and the rows are summed again. With v the coefficients of
//! D and b the term's effects, Zb + Dv = Z(b + Bv) + (D − ZB)v. The system is solved for b + Bv,
//! whose prior has the same precision Λ, about Bv. The model is unchanged.

use ndarray::{Array1, Array2, Axis, s};

use super::model::Model;
use super::sums::TermSums;
use crate::inference::noise::{Rows, Whitening};
use crate::numerics::linalg;

/// The ln of the ratio to σ at which a term's effects are as good as flat.
const FLAT: f64 = 9.0;

/// A term dominates if it leaves less than this share of the plain model's residual norm.
const DOMINANT: f64 = 1e-3;

/// What it leaves must be more than this share, or the fit is perfect.
const ROUNDING: f64 = 1e-13;

/// This share of each diagonal entry is added, so that a group with too few rows has a fit too. Any
/// B gives the same model.
const RIDGE: f64 = 1e-13;

/// What has been taken off the dense columns.
#[derive(Clone, Debug)]
pub(crate) struct Shift {
    /// The index of the varying term.
    pub term: usize,
    /// B: a row for each of the term's effects, and a column for each dense one.
    pub fits: Array2<f64>,
    /// A triangle with the cross-products of x and y, once they are shifted.
    pub root: Array2<f64>,
    /// The sums of squares of the shared terms' columns before that.
    pub shared_squares: Array1<f64>,
}

impl Shift {
    /// For a model of rows that have not been shifted.
    pub(super) fn find(model: &Model) -> Option<Self> {
        let sums = &model.sums;
        let all: Vec<usize> = (0..sums.varying.len()).collect();
        if all.is_empty() || !dominates(model, &all) {
            return None;
        }
        // Effects that are as many as the rows leave nothing, whatever their size.
        let effects = |t: usize| sums.varying[t].products.nrows();
        let candidates = all.into_iter().filter(|&t| (effects(t) as f64) < model.residual_rows());
        let term = candidates.filter(|&t| dominates(model, &[t])).min_by_key(|&t| effects(t))?;
        let width = model.plain.prior().coefficients() + 1;
        Some(Self {
            term,
            fits: group_fits(&sums.varying[term])?,
            root: Array2::zeros((width, width)),
            shared_squares: sums.shared_products.diag().to_owned(),
        })
    }

    /// Shifts dense rows, given each used row's level and its columns of the term.
    pub(super) fn apply(
        &self,
        dense: &mut Array2<f64>,
        used: &[usize],
        codes: &[u32],
        z: &Array2<f64>,
    ) {
        for (&i, &code) in used.iter().zip(codes) {
            let own = self.fits.slice(s![code as usize * z.ncols().., ..]);
            dense.row_mut(i).scaled_add(-1.0, &z.row(i).dot(&own.slice(s![..z.ncols(), ..])));
        }
    }

    /// The same whitening about the fit within groups, and with that fit's σ as its unit unless σ is
    /// known. `None` if that fit is perfect.
    pub(super) fn recentered(
        &self,
        plain: &Whitening,
        rows: f64,
        is_known: bool,
    ) -> Option<Whitening> {
        let (u, e) =
            plain.rows(&Rows::new(&self.root.slice(s![.., ..-1]), &self.root.slice(s![.., -1])));
        let mut triangle =
            linalg::triangularize(&ndarray::concatenate![Axis(1), u, e.insert_axis(Axis(1))]);
        // Columns that are constant within groups have nothing left, and stay where they are.
        let width = triangle.ncols();
        linalg::stack(&mut triangle, &(Array2::eye(width) * ROUNDING.sqrt()).slice(s![..-1, ..]));
        let mut change = triangle.slice(s![..-1, -1]).to_vec();
        linalg::solve_triangular(&triangle, &mut change);
        let moved = plain.moved(&Array1::from(change));

        let (_, e) =
            moved.rows(&Rows::new(&self.root.slice(s![.., ..-1]), &self.root.slice(s![.., -1])));
        let share = linalg::norm(&e) / rows.sqrt();
        match is_known {
            true => Some(moved),
            false => (share > ROUNDING).then(|| moved.with_unit(share * plain.unit)),
        }
    }
}

/// Whether these terms, if their effects were flat, would leave next to nothing.
fn dominates(model: &Model, terms: &[usize]) -> bool {
    let mut point = Array1::zeros(model.parameters());
    for scales in terms.iter().map(|&t| &model.scales[t]) {
        point.slice_mut(s![scales.range.start..scales.range.start + scales.size()]).fill(FLAT);
    }
    // If the noise is lost in rounding, there may be no factor.
    let left = model.factor(&point).map_or(0.0, |(r, _)| r[[r.nrows() - 1, r.nrows() - 1]]);
    left < DOMINANT * model.plain.statistics().residual_and_response_norms().0
        / model.whitening.unit
}

fn group_fits(sums: &TermSums) -> Option<Array2<f64>> {
    let size = sums.size();
    let mut fits = sums.products.slice(s![.., size..]).to_owned();
    let blocks = sums.products.axis_chunks_iter(Axis(0), size);
    for (products, mut fit) in blocks.zip(fits.axis_chunks_iter_mut(Axis(0), size)) {
        let mut own = products.slice(s![.., ..size]).to_owned();
        own.diag_mut().mapv_inplace(|entry| if entry > 0.0 { entry * (1.0 + RIDGE) } else { 1.0 });
        let root = linalg::invert_triangular(&linalg::cholesky(own)?);
        let solved = root.dot(&root.t().dot(&fit));
        fit.assign(&solved);
    }
    Some(fits)
}
