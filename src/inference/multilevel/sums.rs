//! The cross-products of the terms' columns, in memory that grows only with the groups.

use foldhash::HashMap;
use ndarray::linalg::general_mat_mul;
use ndarray::{Array1, Array2, Axis, concatenate, s};

use super::dominant::Shift;
use super::{Term, TermRows};
use crate::data::{Levels, Memo};
use crate::error::{Error, Result, check};
use crate::inference::noise::Rows;
use crate::numerics::linalg;

/// The most columns in one varying term.
const MAX_VARYING: usize = 32;

/// The "dense" columns are those of the shared terms, then x, then y.
#[derive(Clone, Debug)]
pub(crate) struct Sums {
    pub varying: Vec<TermSums>,
    pub shared: Vec<Term>,
    /// The shared terms' columns against the dense ones.
    pub shared_products: Array2<f64>,
    /// Two varying terms' effects, each as the term and its place there, and their product.
    pub crossed: HashMap<[u32; 4], f64>,
    /// Σw
    pub weight: f64,
    /// The default scale of every sd; see [`OutcomeSpread`](super::outcome::OutcomeSpread).
    pub outcome_scale: f64,
    /// What was taken off the dense columns before they were summed, if anything.
    pub shift: Option<Shift>,
    /// For each term as it was given, whether it is a shared one.
    pub order: Vec<bool>,
}

#[derive(Clone, Debug)]
pub(crate) struct TermSums {
    pub term: Term,
    pub levels: Levels,
    /// What is taken off the columns, so that offsets cost no digits.
    pub origin: Array1<f64>,
    /// A row for each level's each column: against the term's own columns, and then the dense ones.
    pub products: Array2<f64>,
}

impl Sums {
    pub fn new(terms: Vec<Term>, fixed: usize) -> Result<Self> {
        check::at_least_one("terms", terms.len())?;
        let order = terms.iter().map(Term::is_shared).collect();
        terms
            .iter()
            .try_for_each(|term| check::at_least_one("columns in a term", term.columns.len()))?;
        let (shared, varying): (Vec<Term>, Vec<Term>) =
            terms.into_iter().partition(Term::is_shared);
        let width: usize = shared.iter().map(|term| term.columns.len()).sum();
        check::coefficient_count(width + fixed)?;
        let start = |term: Term| {
            let size = term.columns.len();
            check::at_most("columns in one varying term", size, MAX_VARYING)?;
            Ok(TermSums {
                term,
                levels: Levels::default(),
                origin: Array1::zeros(size),
                products: Array2::zeros((0, size + width + fixed + 1)),
            })
        };
        Ok(Self {
            varying: varying.into_iter().map(start).collect::<Result<_>>()?,
            shared,
            shared_products: Array2::zeros((width, width + fixed + 1)),
            crossed: HashMap::default(),
            weight: 0.0,
            outcome_scale: 1.0,
            shift: None,
            order,
        })
    }

    /// The same terms, levels and origins with no rows, to sum them again with a shift.
    pub(super) fn emptied(&self, shift: Shift) -> Self {
        let mut sums =
            Self { crossed: HashMap::default(), weight: 0.0, shift: Some(shift), ..self.clone() };
        sums.shared_products.fill(0.0);
        sums.varying.iter_mut().for_each(|term| term.products.fill(0.0));
        sums
    }

    /// Checks the terms' rows, and parts them into the varying terms' and the shared columns.
    pub fn split<'a>(
        &self,
        terms: &[TermRows<'a>],
        rows: usize,
    ) -> Result<(Vec<TermRows<'a>>, Array2<f64>)> {
        check::size("terms", self.order.len(), terms.len())?;
        let of_kind = |is_shared: bool| {
            terms
                .iter()
                .zip(&self.order)
                .filter(move |each| *each.1 == is_shared)
                .map(|each| *each.0)
        };
        of_kind(false)
            .zip(&self.varying)
            .try_for_each(|(own, sums)| own.check(&sums.term, rows))?;
        of_kind(true).zip(&self.shared).try_for_each(|(own, term)| own.check(term, rows))?;
        let shared: Vec<_> = of_kind(true).map(|own| own.z).collect();
        Ok((
            of_kind(false).collect(),
            concatenate(Axis(1), &shared).unwrap_or_else(|_| Array2::zeros((rows, 0))),
        ))
    }

    pub fn add(&mut self, rows: &Rows<'_>, terms: &[TermRows<'_>]) -> Result<()> {
        let (varying, shared) = self.split(terms, rows.y.len())?;
        let weights = Array1::from_shape_fn(rows.y.len(), |i| rows.weight(i).0 * rows.weight(i).1);
        let used: Vec<usize> = (0..weights.len()).filter(|&i| weights[i] > 0.0).collect();
        self.weight += weights.sum();
        let mut coded = Vec::new();
        for (sums, own) in self.varying.iter_mut().zip(varying) {
            coded.push(sums.code(own, &used)?);
        }
        let mut dense = concatenate![Axis(1), shared, rows.x, rows.y.insert_axis(Axis(1))];
        if let Some(shift) = &mut self.shift {
            let (codes, z) = &coded[shift.term];
            check::at_most(
                "groups on a second reading",
                self.varying[shift.term].products.nrows(),
                shift.fits.nrows(),
            )?;
            shift.apply(&mut dense, &used, codes, z);
            let weighted =
                &dense.slice(s![.., shared.ncols()..]) * &weights.sqrt().insert_axis(Axis(1));
            linalg::stack(&mut shift.root, &weighted);
        }
        let weighted =
            &dense.slice(s![.., ..shared.ncols()]) * &weights.view().insert_axis(Axis(1));
        general_mat_mul(1.0, &weighted.t(), &dense, 1.0, &mut self.shared_products);
        if coded.is_empty() {
            return Ok(());
        }
        let dense = linalg::row_major(&dense);
        for (t, (sums, (codes, z))) in self.varying.iter_mut().zip(&coded).enumerate() {
            sums.add(codes, z, &dense, &weights, &used);
            for (other, (other_codes, other_z)) in coded[..t].iter().enumerate() {
                for (k, &i) in used.iter().enumerate() {
                    for (a, b) in
                        (0..other_z.ncols()).flat_map(|a| (0..z.ncols()).map(move |b| (a, b)))
                    {
                        let key = [
                            other,
                            other_codes[k] as usize * other_z.ncols() + a,
                            t,
                            codes[k] as usize * z.ncols() + b,
                        ];
                        *self.crossed.entry(key.map(|index| index as u32)).or_default() +=
                            weights[i] * other_z[[i, a]] * z[[i, b]];
                    }
                }
            }
        }
        Ok(())
    }
}

impl TermSums {
    pub fn size(&self) -> usize {
        self.origin.len()
    }

    /// The used rows' levels, with room for any new one, and the columns about the origin.
    fn code(&mut self, own: TermRows<'_>, used: &[usize]) -> Result<(Vec<u32>, Array2<f64>)> {
        let groups = own
            .groups
            .ok_or_else(|| Error::data(&self.term.name, "a varying term needs each row's group"))?;
        if let (true, 0, Some(&first)) =
            (self.term.is_centered(), self.products.nrows(), used.first())
        {
            self.origin.slice_mut(s![1..]).assign(&own.z.slice(s![first, 1..]));
        }
        let codes = self.levels.learn(&groups.select(used.iter().copied()), &mut Memo::default());
        let size = self.size();
        let width = self.products.ncols();
        check::allocation(self.levels.names().len() * size, width)?;
        let more = Array2::zeros((self.levels.names().len() * size - self.products.nrows(), width));
        self.products.append(Axis(0), more.view()).expect("the widths agree");
        Ok((codes, linalg::row_major(&(&own.z - &self.origin))))
    }

    fn add(
        &mut self,
        codes: &[u32],
        z: &Array2<f64>,
        dense: &Array2<f64>,
        weights: &Array1<f64>,
        used: &[usize],
    ) {
        let size = self.size();
        let width = self.products.ncols();
        let products = linalg::entries_mut(&mut self.products);
        for (&i, &code) in used.iter().zip(codes) {
            let (z, dense) = (
                &linalg::entries(z)[i * size..][..size],
                &linalg::entries(dense)[i * (width - size)..],
            );
            for (row, entry) in
                products[code as usize * size * width..].chunks_exact_mut(width).zip(z)
            {
                let (own, rest) = row.split_at_mut(size);
                linalg::subtract_multiple(own, -weights[i] * entry, z);
                linalg::subtract_multiple(rest, -weights[i] * entry, dense);
            }
        }
    }
}
