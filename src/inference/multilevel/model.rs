//! The posterior density of the scales, with the effects and the coefficients integrated out.
//!
//! A point is every term's parameters, and then ln σ unless that is known. Everything is in the
//! terms of the plain model's [`Whitening`], so forming cross-products costs few digits.

use std::cell::{Cell, OnceCell};
use std::sync::{Arc, Mutex, OnceLock};

use foldhash::HashMap;
use ndarray::{Array1, Array2, ArrayRef1, ArrayRef2, Axis, concatenate, s};
use rand::Rng;

use super::dominant::Shift;
use super::scales::Scales;
use super::system::{Entries, System};
use super::{ScalePriors, Sums};
use crate::data::names::{Names, position_among};
use crate::error::{Error, Result, check};
use crate::inference::mcmc::{Target, Tell};
use crate::inference::noise::{Rows, Whitening};
use crate::likelihood::Noise;
use crate::numerics::linalg;
use crate::numerics::optimize::Peak;
use crate::numerics::random::slice;
use crate::posterior::Posterior;

#[derive(Debug)]
pub(super) struct Model {
    pub plain: Posterior<f64>,
    pub sums: Sums,
    pub priors: ScalePriors,
    pub whitening: Whitening,
    /// The varying terms', and then the shared ones'.
    pub scales: Vec<Scales>,
    /// Where each varying term's effects start.
    pub starts: Vec<usize>,
    pub system: System,
    /// The whitened fits of a [`Shift`].
    shift_fits: Option<Array2<f64>>,
    /// The cross-products of the coefficients' prior, and its number of rows.
    prior: (Array2<f64>, usize),
    /// σ does not enter the sparse work, so points that differ only in it share that.
    cache: Mutex<HashMap<Vec<u64>, Option<Arc<Reduced>>>>,
}

/// What is left when the varying effects have been integrated out.
#[derive(Debug)]
pub(super) struct Reduced {
    /// Of the dense columns, with the shared terms' priors.
    pub products: Array2<f64>,
    pub ln_determinant: f64,
    /// Their factor, if σ does not enter it.
    factor: OnceLock<Option<Arc<Array2<f64>>>>,
}

impl Model {
    pub fn new(plain: Posterior<f64>, sums: Sums, priors: &ScalePriors) -> Result<Self> {
        let mut whitening = Whitening::new(&plain)?;
        let mut shared_squares = sums.shared_products.diag();
        if let Some(shift) = &sums.shift {
            let is_known = matches!(plain.likelihood().noise, Noise::Known { .. });
            let recentered = shift.recentered(&whitening, plain.statistics().rows(), is_known);
            whitening = recentered.ok_or(Error::PerfectFit)?;
            shared_squares = shift.shared_squares.view();
        }
        let weight = sums.weight;
        let outcome_sd = sums.outcome_scale;
        let (mut scales, mut column): (Vec<Scales>, _) = (Vec::new(), 0);
        let next = |scales: &[Scales]| scales.last().map_or(0, |last| last.range.end);
        for term in &sums.varying {
            scales.push(Scales::varying(term, next(&scales), (weight, outcome_sd), priors)?);
        }
        for term in &sums.shared {
            let square =
                shared_squares.slice(s![column..column + term.columns.len()]).sum() / weight;
            scales.push(Scales::shared(term, square, next(&scales), outcome_sd, priors));
            column += term.columns.len();
        }
        let sd_names: Vec<String> =
            scales.iter().flat_map(|scales| scales.names[..scales.size()].to_vec()).collect();
        Names::new(&sd_names)?;
        priors
            .sd_scales
            .iter()
            .try_for_each(|given| position_among(&sd_names, &given.0).map(drop))?;

        let (a, d) = whitening.prior(plain.prior());
        let prior =
            concatenate![Axis(1), Array2::zeros((d.len(), column)), a, d.insert_axis(Axis(1))];
        let (system, starts) = assemble(&sums, &whitening, &plain)?;
        let shifted = |shift: &Shift| whiten(&whitening, column, &shift.fits);
        Ok(Self {
            shift_fits: sums.shift.as_ref().map(|shift| linalg::row_major(&shifted(shift))),
            plain,
            sums,
            priors: priors.clone(),
            whitening,
            scales,
            starts,
            system,
            prior: (linalg::row_major(&prior.t().dot(&prior)), prior.nrows()),
            cache: Mutex::default(),
        })
    }

    /// The number of parameters besides σ.
    pub fn parameters(&self) -> usize {
        self.scales.last().map_or(0, |last| last.range.end)
    }

    pub fn shared_columns(&self) -> usize {
        self.sums.shared_products.nrows()
    }

    pub fn noise_is_known(&self) -> bool {
        matches!(self.plain.likelihood().noise, Noise::Known { .. })
    }

    /// σ, in the whitening's unit.
    pub fn noise_sd(&self, point: &ArrayRef1<f64>) -> f64 {
        point.get(self.parameters()).map_or(1.0, |ln| ln.exp())
    }

    /// The rows that are left to σ.
    pub fn residual_rows(&self) -> f64 {
        let prior_rows = if self.plain.prior().is_relative_to_noise() { self.prior.1 } else { 0 };
        self.plain.statistics().residual_rows(self.plain.prior().coefficients() - prior_rows)
    }

    /// The order from which σ's moments are infinite.
    pub fn noise_tail(&self) -> f64 {
        let Noise::Unknown(prior) = self.plain.likelihood().noise else { return f64::INFINITY };
        prior.tail_index(self.residual_rows())
    }

    /// Every sd at half of y's, and σ at its best there.
    fn start(&self) -> Array1<f64> {
        let of_term = |scales: &Scales| {
            let sds =
                scales.prior_scales.iter().map(|scale| (0.5 * scale / self.whitening.unit).ln());
            sds.chain(std::iter::repeat(0.0)).take(scales.range.len()).collect::<Vec<f64>>()
        };
        let mut point: Array1<f64> = self.scales.iter().flat_map(of_term).collect();
        // Beside a term that dominates, y's sd says nothing about the others.
        if let Some(shift) = &self.sums.shift {
            let own = &self.scales[shift.term].range;
            (0..point.len()).filter(|k| !own.contains(k)).for_each(|k| point[k] = 0.0);
        }
        let residual = self.factor(&point).map_or(1.0, |(r, _)| {
            r[[r.nrows() - 1, r.nrows() - 1]] / self.residual_rows().max(1.0).sqrt()
        });
        point.into_iter().chain((!self.noise_is_known()).then(|| residual.ln())).collect()
    }

    /// If the effects can fit every row, nothing but its own prior keeps σ from 0. Each direction
    /// that they fit adds one power of their scale to the determinant.
    pub fn check_noise_is_identified(&self) -> Result<()> {
        let is_open = matches!(self.plain.likelihood().noise, Noise::Unknown(prior) if prior.scale == 0.0 && prior.shape >= 0.0 && prior.half.is_none());
        let effects = self.shared_columns()
            + self.sums.varying.iter().map(|term| term.products.nrows()).sum::<usize>();
        let ln_determinant = |by: f64| {
            let mut point = self.start();
            self.scales
                .iter()
                .flat_map(|scales| scales.range.clone().take(scales.size()))
                .for_each(|k| point[k] += by);
            self.factor(&point).map_or(f64::NAN, |found| found.1)
        };
        if is_open
            && effects as f64 >= self.residual_rows()
            && ln_determinant(9.0) - ln_determinant(8.0) > self.residual_rows() - 0.5
        {
            return Err(Error::Incompatible {
                reason: "the effects can fit every row exactly, so the posterior of σ \
                    is improper; take fewer terms or a smaller k, or give σ a \
                    prior such as Likelihood::half_cauchy",
            });
        }
        Ok(())
    }

    /// `tell` hears of each evaluation on the way.
    pub fn peak(&self, tell: Tell<'_>) -> Result<Peak> {
        let start = self.start();
        if !self.ln_density(&start).is_finite() {
            return Err(Error::PerfectFit);
        }
        let rough = Array1::from_shape_fn(start.len(), |k| {
            if k < self.parameters() { 0.3 } else { self.residual_rows().max(10.0).sqrt().recip() }
        });
        let (done, stop) = (Cell::new(0usize), OnceCell::new());
        let watched = |point: &ArrayRef1<f64>| {
            done.set(done.get() + 1);
            if stop.get().is_none()
                && let Err(error) = tell(done.get(), (done.get() + 1).next_power_of_two())
            {
                _ = stop.set(error);
            }
            if stop.get().is_some() { 0.0 } else { self.ln_density(point) }
        };
        let peak = Peak::near(start, &rough).climb(watched, 1.0, 0.1);
        stop.into_inner().map_or(peak, Err)
    }

    /// The system with its sparse rows eliminated and the terms' priors added, and ln det so far.
    pub fn eliminate(&self, point: &ArrayRef1<f64>) -> (Entries, f64) {
        let (mut precisions, mut ln_roots) = (Vec::new(), 0.0);
        for t in by_size(&self.sums) {
            let ((precision, ln_root), levels) =
                (self.scales[t].precision(point), self.sums.varying[t].levels.names().len());
            precisions.push((levels, precision));
            ln_roots += levels as f64 * ln_root;
        }
        let mut entries = self.system.entries.clone();
        if let (Some(shift), Some(fits)) = (&self.sums.shift, &self.shift_fits) {
            let precision = self.scales[shift.term].precision(point).0;
            let mut beside = Array2::zeros((0, fits.ncols()));
            for level in fits.axis_chunks_iter(Axis(0), precision.nrows()) {
                beside.append(Axis(0), (-precision.dot(&level)).view()).expect("the widths agree");
            }
            entries.add_to_dense(self.starts[shift.term], &beside, &-fits.t().dot(&beside));
        }
        let (mut entries, ln_determinant) = self.system.eliminate(entries, &precisions);
        let mut place = entries.corner.nrows() - self.prior.0.nrows();
        for (term, scales) in self.sums.shared.iter().zip(&self.scales[self.sums.varying.len()..]) {
            let (root, count) = (scales.root(point)[[0, 0]], term.columns.len());
            entries
                .corner
                .diag_mut()
                .slice_mut(s![place..place + count])
                .mapv_inplace(|entry| entry + root.powi(-2));
            (place, ln_roots) = (place + count, ln_roots + count as f64 * root.ln());
        }
        (entries, ln_determinant + ln_roots)
    }

    /// Turns a function of some effects and the dense columns into one of the system's unknowns,
    /// which differ under a [`Shift`]. It changes `dense`, and returns a constant to add.
    pub fn in_unknowns(&self, effects: &[(usize, f64)], dense: &mut [f64]) -> f64 {
        let (Some(shift), Some(fits)) = (&self.sums.shift, &self.shift_fits) else { return 0.0 };
        let start = self.starts[shift.term];
        let mut constant = 0.0;
        for &(effect, weight) in
            effects.iter().filter(|each| (start..start + fits.nrows()).contains(&each.0))
        {
            let fit = &linalg::entries(fits)[(effect - start) * fits.ncols()..][..fits.ncols()];
            linalg::subtract_multiple(dense, weight, fit);
            constant += weight * fit[dense.len()];
        }
        constant
    }

    /// `None` if rounding has left the equations singular.
    pub fn reduce(&self, point: &ArrayRef1<f64>) -> Option<Arc<Reduced>> {
        let key: Vec<u64> =
            point.iter().take(self.parameters()).map(|entry| entry.to_bits()).collect();
        if let Some(known) = self.cache.lock().ok()?.get(&key) {
            return known.clone();
        }
        let ((Entries { mut corner, .. }, ln_determinant), width) =
            (self.eliminate(point), self.prior.0.nrows());
        let entangled = corner.nrows() - width;
        let found = if entangled == 0 {
            Some((corner, 0.0))
        } else {
            // The dense columns may be singular until they have their prior, so a ridge of their own
            // size takes them through the factorisation.
            let ridge = Array2::from_diag(&(&corner.diag().slice(s![entangled..]).abs() + 1e-300));
            corner.slice_mut(s![entangled.., entangled..]).scaled_add(1.0, &ridge);
            linalg::cholesky(corner).map(|r| {
                let dense = r.slice(s![entangled.., entangled..]);
                (dense.t().dot(&dense) - ridge, r.diag().slice(s![..entangled]).ln().sum())
            })
        };
        let reduced = found.map(|(products, more)| {
            Arc::new(Reduced {
                products: linalg::row_major(&products),
                ln_determinant: ln_determinant + more,
                factor: OnceLock::new(),
            })
        });
        let mut cache = self.cache.lock().ok()?;
        if cache.len() * (width * width + 1000) > 1 << 23 {
            cache.clear();
        }
        cache.entry(key).or_insert(reduced).clone()
    }

    pub fn clear_cache(&self) {
        self.cache.lock().iter_mut().for_each(|cache| **cache = HashMap::default());
    }

    /// What the coefficients' prior adds to the dense columns' cross-products at this σ.
    pub fn prior_products(&self, noise_sd: f64) -> Array2<f64> {
        &self.prior.0
            * if self.plain.prior().is_relative_to_noise() { 1.0 } else { noise_sd * noise_sd }
    }

    /// The triangle of the dense columns with every prior stacked on, and ln det of the whole factor.
    pub fn factor(&self, point: &ArrayRef1<f64>) -> Option<(Arc<Array2<f64>>, f64)> {
        let reduced = self.reduce(point)?;
        let factor = || {
            let products = &reduced.products + self.prior_products(self.noise_sd(point));
            match self.noise_is_known() {
                true => cholesky_with_any_residual(products).map(Arc::new),
                false => linalg::cholesky(products).map(Arc::new),
            }
        };
        let r =
            if self.prior.1 == 0 { reduced.factor.get_or_init(factor).clone() } else { factor() }?;
        Some((r.clone(), reduced.ln_determinant + r.diag().slice(s![..-1]).ln().sum()))
    }
}

impl Target for Model {
    /// The logarithm of a scale has a long tail.
    const LOCAL_SHARE: f64 = 0.1;

    fn ln_density(&self, point: &ArrayRef1<f64>) -> f64 {
        let Some((r, ln_determinant)) =
            point.iter().all(|entry| entry.abs() < 100.0).then(|| self.factor(point)).flatten()
        else {
            return f64::NEG_INFINITY;
        };
        let (sd, residual) = (self.noise_sd(point), r[[r.nrows() - 1, r.nrows() - 1]]);
        let ln_sd = (sd * self.whitening.unit).ln();
        let mut ln = self.scales.iter().map(|scales| scales.ln_prior(point, ln_sd)).sum::<f64>()
            - ln_determinant
            - self.residual_rows() * sd.ln()
            - 0.5 * (residual / sd).powi(2);
        if let Noise::Unknown(prior) = self.plain.likelihood().noise {
            ln += prior.ln_density_of_ln_sd(ln_sd, 0.0, 0.0);
        }
        if ln.is_finite() { ln } else { f64::NEG_INFINITY }
    }

    fn local_move(&self, point: &mut Array1<f64>, rng: &mut dyn Rng) {
        for k in 0..point.len() {
            point[k] = slice(point[k], 1.5, rng, |value| {
                point[k] = value;
                self.ln_density(point)
            });
        }
    }

    fn record(&self, point: &ArrayRef1<f64>, values: &mut [f64]) {
        ndarray::aview_mut1(values).assign(point);
    }
}

/// The last pivot may be 0, as it is for rows that agree exactly although their noise is known.
fn cholesky_with_any_residual(mut products: Array2<f64>) -> Option<Array2<f64>> {
    let last = [products.nrows() - 1; 2];
    products[last] += 1.0;
    let mut r = linalg::cholesky(products)?;
    r[last] = (r[last].powi(2) - 1.0).max(0.0).sqrt();
    Some(r)
}

/// The varying terms, with the most levels first.
fn by_size(sums: &Sums) -> Vec<usize> {
    let mut order: Vec<usize> = (0..sums.varying.len()).collect();
    order.sort_by_key(|&t| std::cmp::Reverse(sums.varying[t].levels.names().len()));
    order
}

/// Whitening is linear in a row, so it can be done to sums of rows. The first columns are shared ones.
fn whiten(whitening: &Whitening, shared: usize, sums: &ArrayRef2<f64>) -> Array2<f64> {
    let x = sums.slice(s![.., shared as isize..-1]);
    let (u, e) = whitening.rows(&Rows::new(&x, &sums.slice(s![.., -1])));
    concatenate![Axis(1), sums.slice(s![.., ..shared]), u, e.insert_axis(Axis(1))]
}

fn assemble(
    sums: &Sums,
    whitening: &Whitening,
    plain: &Posterior<f64>,
) -> Result<(System, Vec<usize>)> {
    let whiten = |shared: usize, sums: &ArrayRef2<f64>| whiten(whitening, shared, sums);
    let (shared, width) = sums.shared_products.dim();
    let (mut starts, mut rows, mut beside) =
        (vec![0; sums.varying.len()], Vec::new(), Array2::zeros((0, width)));
    for t in by_size(sums) {
        let (term, size) = (&sums.varying[t], sums.varying[t].size());
        starts[t] = rows.len();
        for (k, products) in term.products.rows().into_iter().enumerate() {
            rows.push(
                (k % size..size)
                    .map(|j| ((starts[t] + k - k % size + j) as u32, products[j]))
                    .collect::<Vec<_>>(),
            );
        }
        beside
            .append(Axis(0), whiten(shared, &term.products.slice(s![.., size..])).view())
            .expect("the widths agree");
    }
    for (&[first, i, second, j], &product) in &sums.crossed {
        let (i, j) = (starts[first as usize] as u32 + i, starts[second as usize] as u32 + j);
        rows[i.min(j) as usize].push((i.max(j), product));
    }
    let root =
        sums.shift.as_ref().map_or_else(|| plain.statistics().root(), |shift| shift.root.clone());
    let root = whiten(0, &root);
    let mut dense = Array2::zeros((width, width));
    dense.slice_mut(s![shared.., shared..]).assign(&root.t().dot(&root));
    if shared > 0 {
        dense.slice_mut(s![..shared, ..]).assign(&whiten(shared, &sums.shared_products));
    }
    check::representable("the terms' cross-products", dense.iter().chain(&beside))?;
    Ok((System::new(rows, beside, &dense)?, starts))
}
