//! The scores of swept rows, with the leverage that they have in the model with indicators.
//!
//! That model's hat matrix is the effects' projection plus UUᵀ, where U has the whitened rows.

use std::cell::OnceCell;

use ndarray::{Array1, Array2, Array3, ArrayView2, Axis, concatenate, s};

use super::block::{HatBlock, ImageLayout};
use super::factor::Factor;
use super::hat::{Clustering, EffectsHat};
use super::krylov::{self, Accuracy, InverseRoot};
use super::panel::{Keys, PanelWeights};
use super::sweep::Sweep;
use crate::data::{BATCH_ROWS, Column};
use crate::error::Result;
use crate::inference::sandwich::{
    Adjusted, EXACT_FIT, Hat, LevelEntry, Numbering, RowCounts, ScoreSums, Scores, WhitenedBlock,
    inverse_root_series, keeps_every_unit,
};
use crate::numerics::linalg;
use crate::numerics::linalg::Svd;

/// The numbers that the images may take, and the fewest that each is folded into to keep to that.
const IMAGE_NUMBERS: usize = 1 << 22;
const MIN_IMAGE_WIDTH: usize = 128;

/// A direction can rest on one unit only if the regressors have this much leverage there: the
/// effects' share of it is about one over the number of units that they pool.
const REGRESSORS_SHARE: f64 = 0.2;

/// Where an approximate leverage is above this, and the regressors have that share in it, the
/// answer turns on it. The solver then gives it exactly.
const DECISIVE_LEVERAGE: f64 = 0.8;

/// A singular value of a cluster's rows below this is rounding.
const NO_LOADING: f64 = 1e-9;

pub(super) struct SweptScores<'a> {
    /// It is row-major. A row that counts m times has u and e multiplied by √m.
    pub u: Array2<f64>,
    pub e: Array1<f64>,
    /// The largest first.
    pub factors: &'a [Factor],
    pub rank: usize,
    pub weights: &'a PanelWeights,
    pub keys: &'a Keys,
    pub counts: RowCounts,
    /// It is made only if it is needed.
    pub sweep: OnceCell<Result<Sweep<'a>>>,
}

/// One cluster's rows, and its block of the hat matrix.
struct ClusterHat<'a> {
    rows: &'a [u32],
    /// Its rows of U, transposed.
    columns: Array2<f64>,
    effects: HatBlock<'a>,
    is_exact: bool,
}

/// A cluster's U = axes·loadings, where the axes are orthonormal.
struct Principal {
    axes: Array2<f64>,
    loadings: Array2<f64>,
}

/// Some columns times (I − H)^−½, and the directions of θ that rest on the cluster, as columns.
struct Inflated {
    columns: Array2<f64>,
    unmeasured: Array2<f64>,
}

impl ClusterHat<'_> {
    fn u(&self) -> ArrayView2<'_, f64> {
        self.columns.t()
    }

    /// Uᵀ times a matrix of one column.
    fn products_with(&self, x: &Array2<f64>) -> Vec<f64> {
        linalg::times_vector(&self.columns, x.as_standard_layout().as_slice().unwrap_or_default())
    }

    fn with_regressors(&self, mut of_effects: Array2<f64>, x: &Array2<f64>) -> Array2<f64> {
        if x.ncols() > 1 {
            return of_effects + self.u().dot(&self.columns.dot(x));
        }
        // Most clusters are small, and a matrix product's set-up would be most of their time.
        for (j, along) in self.products_with(x).into_iter().enumerate() {
            let sums = linalg::entries_mut(&mut of_effects);
            linalg::subtract_multiple(sums, -along, linalg::row(&self.columns, j));
        }
        of_effects
    }

    fn hat_times(&self, x: &Array2<f64>) -> Result<Array2<f64>> {
        Ok(self.with_regressors(self.effects.times(x), x))
    }

    fn principal(&self) -> Result<Principal> {
        let Svd { u, values, v } = linalg::svd(&self.u())?;
        let rank = values.iter().filter(|&&value| value > NO_LOADING).count();
        let loadings = (v * values).slice_move(s![.., ..rank]).reversed_axes();
        Ok(Principal { axes: u.slice_move(s![.., ..rank]), loadings })
    }
}

impl<'a> SweptScores<'a> {
    fn hat(&self, clusters: Option<Clustering<'_>>) -> Result<EffectsHat<'a>> {
        EffectsHat::new(self.factors, self.weights, self.rank, clusters)
    }

    fn rows_of(&self, rows: &[u32]) -> Array2<f64> {
        let indices: Vec<usize> = rows.iter().map(|&row| row as usize).collect();
        linalg::gather(self.u.view(), &indices)
    }

    /// The regressors' part of a cluster's hat matrix, in whichever form is smaller.
    fn regressors_hat(&self, rows: &[u32]) -> Hat {
        let u = self.rows_of(rows);
        if u.nrows() <= u.ncols() { Hat::Rows(u) } else { Hat::Dense(u.t().dot(&u)) }
    }

    fn cluster<'b>(&self, hat: &'b EffectsHat<'b>, rows: &'b [u32]) -> ClusterHat<'b> {
        let mut columns = Array2::zeros((self.u.ncols(), rows.len()));
        let entries = linalg::entries_mut(&mut columns);
        for (i, &row) in rows.iter().enumerate() {
            for (j, &entry) in linalg::row(&self.u, row as usize).iter().enumerate() {
                entries[j * rows.len() + i] = entry;
            }
        }
        ClusterHat { rows, columns, effects: HatBlock::new(hat, rows), is_exact: hat.is_exact() }
    }

    /// The effects' block for these rows times x, by sweeping whole columns.
    fn effects_times_by_solver(&self, rows: &[u32], x: &Array2<f64>) -> Result<Array2<f64>> {
        let all: Vec<&Factor> = self.factors.iter().collect();
        let sweep = self.sweep.get_or_init(|| Sweep::new(&all, self.weights.all()));
        let sweep = sweep.as_ref().map_err(Clone::clone)?;
        let mut fitted = x.clone();
        for mut own in fitted.columns_mut() {
            let mut column = vec![0.0; self.e.len()];
            let roots =
                rows.iter().map(|&row| (row as usize, self.weights.of(row as usize).sqrt()));
            for ((row, root), entry) in roots.clone().zip(&own) {
                column[row] = entry / root;
            }
            sweep.remove_effects(&mut column)?;
            for ((row, root), entry) in roots.zip(&mut own) {
                *entry -= root * column[row];
            }
        }
        Ok(fitted)
    }

    /// `start` has orthonormal columns.
    fn inflate(&self, cluster: &ClusterHat<'_>, start: &Array2<f64>) -> Result<Inflated> {
        let all_measured =
            |columns| Inflated { columns, unmeasured: Array2::zeros((self.u.ncols(), 0)) };
        let hat_times = |x: &Array2<f64>| cluster.hat_times(x);
        if start.is_empty() {
            return Ok(all_measured(start.clone()));
        }
        if let Some(applied) = inverse_root_series(hat_times, start.clone())? {
            return Ok(all_measured(applied));
        }
        let with_directions = |found: InverseRoot| Inflated {
            columns: found.applied,
            unmeasured: cluster.columns.dot(&found.vectors),
        };
        if cluster.is_exact {
            return krylov::inverse_root(hat_times, start, Accuracy::EXACT, EXACT_FIT)
                .map(with_directions);
        }
        let rough =
            krylov::inverse_root(hat_times, start, Accuracy::APPROXIMATE, DECISIVE_LEVERAGE)?;
        if cluster.columns.dot(&rough.vectors).pow2().sum() < REGRESSORS_SHARE {
            return Ok(all_measured(rough.applied));
        }
        let by_solver = |x: &Array2<f64>| {
            Ok(cluster.with_regressors(self.effects_times_by_solver(cluster.rows, x)?, x))
        };
        krylov::inverse_root(by_solver, start, Accuracy::EXACT, EXACT_FIT).map(with_directions)
    }

    /// The regressors' leverage in one copy of a row.
    fn own_leverage(&self, row: usize) -> f64 {
        let own = linalg::row(&self.u, row);
        linalg::dot(own, own) / self.weights.count(row)
    }

    /// The whole leverage of one copy of each row.
    fn leverages(&self, hat: &EffectsHat<'_>) -> Result<Array1<f64>> {
        let mut leverages = Array1::zeros(self.e.len());
        for rows in hat.first.members().iter() {
            for (&row, of_effects) in rows.iter().zip(HatBlock::new(hat, rows).diagonal()) {
                let own = self.own_leverage(row as usize);
                let whole = |of_effects: f64| own + of_effects / self.weights.count(row as usize);
                leverages[row as usize] = match whole(of_effects) {
                    leverage if hat.is_exact() => leverage,
                    leverage if leverage > DECISIVE_LEVERAGE && own > REGRESSORS_SHARE => {
                        whole(self.effects_times_by_solver(&[row], &Array2::ones((1, 1)))?[[0, 0]])
                    }
                    leverage => leverage.min(Accuracy::APPROXIMATE.cap),
                };
            }
        }
        Ok(leverages)
    }

    /// Whether every unit can be kept, if that makes so many loadings.
    fn keeps_all(&self, units: f64, loadings: usize, layout: ImageLayout) -> bool {
        let numbers = loadings.saturating_mul(layout.width);
        keeps_every_unit(self.counts.all, units) && numbers <= IMAGE_NUMBERS
    }

    /// Each row's cluster or period.
    fn numbered(&self, numbering: Numbering<'_>) -> Result<Factor> {
        let mut codes = Vec::with_capacity(self.e.len());
        self.each(&mut |block| {
            codes.extend(numbering(&block)?);
            Ok(())
        })?;
        let levels = codes.iter().max().map_or(0, |&last| last as usize + 1);
        Ok(Factor::new(codes, levels))
    }

    /// Adds a cluster that is pooled, for which only its residuals need be adjusted.
    fn add_pooled(
        &self,
        adjusted: &mut Adjusted,
        cluster: &ClusterHat<'_>,
        e: Array1<f64>,
    ) -> Result<()> {
        let size = linalg::norm(&e).max(f64::MIN_POSITIVE);
        let direction = (e / size).insert_axis(Axis(1));
        let inflated = self.inflate(cluster, &direction)?.columns;
        adjusted.add_score((Array1::from(cluster.products_with(&inflated)) * size).view());
        let loadings = adjusted.coefficients().t().dot(&cluster.columns);
        adjusted.pool(&loadings.rows().into_iter().map(|own| own.dot(&own)).collect());
        Ok(())
    }

    fn add_kept(
        &self,
        adjusted: &mut Adjusted,
        cluster: &ClusterHat<'_>,
        e: Array1<f64>,
        layout: ImageLayout,
    ) -> Result<()> {
        let Principal { axes, loadings } = cluster.principal()?;
        let Inflated { columns: inflated, unmeasured } = self.inflate(cluster, &axes)?;
        for direction in unmeasured.columns() {
            adjusted.add_unmeasured(direction);
        }
        adjusted.add_score(e.dot(&inflated).dot(&loadings).view());
        if !loadings.is_empty() {
            let images = concatenate![
                Axis(1),
                inflated.t().dot(&cluster.u()),
                cluster.effects.image(&inflated, layout)
            ];
            adjusted.keep(loadings.view(), 1.0);
            adjusted.add_images(images.view(), None);
        }
        Ok(())
    }
}

fn within_budget(layout: ImageLayout, loadings: usize) -> ImageLayout {
    layout.at_most((IMAGE_NUMBERS / loadings.max(1)).max(MIN_IMAGE_WIDTH))
}

impl Scores for SweptScores<'_> {
    fn counts(&self) -> RowCounts {
        self.counts
    }

    fn each(&self, visit: &mut dyn FnMut(WhitenedBlock<'_>) -> Result<()>) -> Result<()> {
        let Keys { clusters, times, positions } = self.keys;
        for start in (0..self.e.len()).step_by(BATCH_ROWS) {
            let rows = start..self.e.len().min(start + BATCH_ROWS);
            let codes = |factor: &Factor| {
                factor.codes[rows.clone()].iter().map(|&code| f64::from(code)).collect()
            };
            let keys =
                clusters.iter().map(codes).chain(times.get(rows.clone()).map(<[f64]>::to_vec));
            visit(WhitenedBlock {
                u: self.u.slice(s![rows.clone(), ..]).to_owned(),
                e: self.e.slice(s![rows.clone()]).to_owned(),
                counts: rows.clone().map(|row| self.weights.count(row)).collect(),
                keys: &keys.map(Column::Numbers).collect::<Vec<_>>(),
                positions: positions.get(rows.clone()).unwrap_or_default(),
            })?;
        }
        Ok(())
    }

    fn adjust_rows(&self, coefficients: &Array2<f64>) -> Result<Adjusted> {
        let hat = self.hat(None)?;
        let leverages = self.leverages(&hat)?;
        // Without slopes, a row's image has one entry among the first factor's, which is kept apart.
        let has_slopes = !hat.first.slopes.is_empty();
        let layout = ImageLayout::new(&hat, has_slopes);
        let mut adjusted =
            Adjusted::new(coefficients, self.keeps_all(self.counts.all, self.e.len(), layout));
        let mut kept = Vec::new();
        let mut start = 0;
        self.each(&mut |block| {
            let own = leverages.slice(s![start..start + block.e.len()]).to_owned();
            kept.extend(adjusted.add_rows(&block, &own).into_iter().map(|i| start + i));
            start += block.e.len();
            Ok(())
        })?;

        let layout = within_budget(layout, kept.len());
        kept.sort_by_key(|&row| hat.first.level(row));
        for row in kept {
            let count = self.weights.count(row);
            let level = hat.first.level(row);
            let u = self.rows_of(&[row as u32]);
            // The row stands for its copies together, and an image is that of one.
            let inflated =
                Array2::from_elem((1, 1), (count * (1.0 - leverages[row])).sqrt().recip());
            let of_effects = HatBlock::new(&hat, &[row as u32]).image(&inflated, layout);
            let at_level = inflated[[0, 0]] * (self.weights.of(row) / hat.totals[level]).sqrt();
            adjusted.keep((&u / count.sqrt()).view(), count);
            let image = concatenate![Axis(1), inflated.dot(&u), of_effects];
            let at_level = LevelEntry { level: level as u32, entry: at_level };
            adjusted.add_images(image.view(), (!has_slopes).then_some(at_level));
        }
        Ok(adjusted)
    }

    fn adjust_clusters(&self, key: usize, coefficients: &Array2<f64>) -> Result<Adjusted> {
        let clusters = &self.keys.clusters[key];
        let members = clusters.members();
        let hat = self.hat(Some(Clustering { factor: clusters, members: &members }))?;
        let layout = ImageLayout::new(&hat, !hat.first.is_nested_in(clusters));
        let loadings = |rows: &[u32]| rows.len().min(self.u.ncols());
        let keeps_all =
            self.keeps_all(clusters.levels as f64, members.iter().map(loadings).sum(), layout);
        let mut adjusted = Adjusted::new(coefficients, keeps_all);
        // The sum of the leverages is a quick bound on the largest, and rules most clusters out.
        let is_kept = |rows: &[u32]| {
            let squares = |&row: &u32| linalg::row(&self.u, row as usize).iter().map(|u| u * u);
            adjusted.keeps(rows.iter().flat_map(squares).sum())
                && adjusted.keeps(self.regressors_hat(rows).largest_leverage())
        };
        let kept: Vec<bool> = members.iter().map(is_kept).collect();
        let kept_loadings = (0..kept.len()).filter(|&k| kept[k]).map(|k| loadings(members.of(k)));
        let layout = within_budget(layout, kept_loadings.sum());
        for (rows, is_kept) in members.iter().zip(kept) {
            let cluster = self.cluster(&hat, rows);
            let e = rows.iter().map(|&row| self.e[row as usize]).collect();
            if is_kept {
                self.add_kept(&mut adjusted, &cluster, e, layout)?
            } else {
                self.add_pooled(&mut adjusted, &cluster, e)?
            }
        }
        Ok(adjusted)
    }

    fn rows_fitted_with_effects(&self) -> Result<Vec<f64>> {
        let heavy: Vec<usize> =
            (0..self.e.len()).filter(|&row| self.own_leverage(row) > REGRESSORS_SHARE).collect();
        if heavy.is_empty() {
            return Ok(Vec::new());
        }
        let leverages = self.leverages(&self.hat(None)?)?;
        let exact = heavy.into_iter().filter(|&row| leverages[row] >= EXACT_FIT);
        Ok(exact.flat_map(|row| self.u.row(row).to_vec()).collect())
    }

    fn unmeasured_directions(
        &self,
        sums: &ScoreSums,
        numbering: Numbering<'_>,
    ) -> Result<Vec<f64>> {
        let heavy = sums.with_leverage_from(REGRESSORS_SHARE);
        if heavy.is_empty() {
            return Ok(Vec::new());
        }
        let clusters = self.numbered(numbering)?;
        let members = clusters.members();
        let mut suspects: Vec<&[u32]> =
            heavy.iter().map(|&level| members.of(level as usize)).collect();
        suspects.retain(|rows| self.regressors_hat(rows).largest_leverage() > REGRESSORS_SHARE);
        let mut unmeasured = Vec::new();
        if !suspects.is_empty() {
            let hat = self.hat(Some(Clustering { factor: &clusters, members: &members }))?;
            for rows in suspects {
                let cluster = self.cluster(&hat, rows);
                let inflated = self.inflate(&cluster, &cluster.principal()?.axes)?;
                unmeasured.extend(inflated.unmeasured.t());
            }
        }
        Ok(unmeasured)
    }

    fn absorbed_waves(
        &self,
        count: usize,
        wave: &dyn Fn(usize) -> Vec<f64>,
        numbering: Numbering<'_>,
    ) -> Result<Option<Array3<f64>>> {
        let periods = self.numbered(numbering)?;
        let hat = self.hat(None)?;
        let columns = self.u.ncols();
        let layout = within_budget(ImageLayout::new(&hat, true), count * columns);
        let everyone = HatBlock::new(&hat, &(0..self.e.len() as u32).collect::<Vec<_>>());
        let mut images = Array3::zeros((count, layout.width, columns));
        for (j, mut image) in images.outer_iter_mut().enumerate() {
            let values = wave(j);
            let by_row: Array1<f64> =
                periods.codes.iter().map(|&period| values[period as usize]).collect();
            let waved = &self.u * &by_row.insert_axis(Axis(1));
            image.assign(&everyone.image(&waved, layout).t());
        }
        Ok(Some(images))
    }
}
