//! The records of varying effects, smooths and absorbed effects.

use serde::{Deserialize, Serialize};

use super::core::PosteriorRecord;
use super::number::{Number, Numbers};
use super::require;
use super::sandwich::SandwichRecord;
use super::shrinkage::SettingsRecord;
use crate::data::Levels;
use crate::error::{Result, check};
use crate::inference::multilevel::{
    Absorbed, Multilevel, ScalePriors, Shift, Structure, Sums, Term, TermSums, Within,
};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct MultilevelRecord {
    pub plain: PosteriorRecord,
    pub terms: Vec<TermRecord>,
    /// Each varying term whose levels have a declared order, by its index, and that order.
    pub level_orders: Vec<(usize, Vec<String>)>,
    pub shared_products: Numbers,
    pub crossed: Vec<([u32; 4], Number)>,
    pub weight: Number,
    pub outcome_scale: Number,
    pub shift: Option<ShiftRecord>,
    pub sd_scales: Vec<(String, Number)>,
    pub lkj: Number,
    pub sampler: SettingsRecord,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum TermRecord {
    Varying {
        name: String,
        columns: Vec<String>,
        correlated: bool,
        levels: Vec<String>,
        origin: Numbers,
        products: Numbers,
    },
    Shared {
        name: String,
        columns: usize,
    },
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ShiftRecord {
    term: usize,
    fits: Numbers,
    root: Numbers,
    shared_squares: Numbers,
}

impl ShiftRecord {
    fn of(Shift { term, fits, root, shared_squares }: &Shift) -> Self {
        Self {
            term: *term,
            fits: Numbers::of(fits),
            root: Numbers::of_triangle(root),
            shared_squares: Numbers::of(shared_squares),
        }
    }

    fn restore(self, sums: &Sums) -> Result<Shift> {
        check::index("varying term", self.term, sums.varying.len())?;
        let (shared, width) = sums.shared_products.dim();
        let fits = self.fits.matrix("fits", width)?;
        check::size(
            "fits, one for each effect",
            sums.varying[self.term].products.nrows(),
            fits.nrows(),
        )?;
        Ok(Shift {
            term: self.term,
            fits,
            root: self.root.triangle(width - shared)?,
            shared_squares: self
                .shared_squares
                .vector("squares", shared, check::NON_NEGATIVE)?
                .into(),
        })
    }
}

impl MultilevelRecord {
    pub fn of(fit: &Multilevel) -> Self {
        let (plain, sums, priors, settings) = fit.parts();
        let mut shared = sums.shared.iter().map(|term| TermRecord::Shared {
            name: term.name.clone(),
            columns: term.columns.len(),
        });
        let mut varying = sums.varying.iter().map(|TermSums { term, levels, origin, products }| {
            TermRecord::Varying {
                name: term.name.clone(),
                columns: term.columns.clone(),
                correlated: term.structure == Structure::Correlated,
                levels: levels.names().to_vec(),
                origin: Numbers::of(origin),
                products: Numbers::of(products),
            }
        });
        let mut crossed: Vec<_> =
            sums.crossed.iter().map(|(&key, &product)| (key, Number(product))).collect();
        crossed.sort_unstable_by_key(|entry| entry.0);
        let order =
            |(t, term): (usize, &TermSums)| Some((t, term.levels.declared_order()?.to_vec()));
        let orders = sums.varying.iter().enumerate().filter_map(order);
        Self {
            plain: PosteriorRecord::of(plain),
            terms: sums
                .order
                .iter()
                .filter_map(|&is_shared| if is_shared { shared.next() } else { varying.next() })
                .collect(),
            level_orders: orders.collect(),
            shared_products: Numbers::of(&sums.shared_products),
            crossed,
            weight: Number(sums.weight),
            outcome_scale: Number(sums.outcome_scale),
            shift: sums.shift.as_ref().map(ShiftRecord::of),
            sd_scales: priors
                .sd_scales
                .iter()
                .map(|(name, scale)| (name.clone(), Number(*scale)))
                .collect(),
            lkj: Number(priors.concentration),
            sampler: SettingsRecord::of(settings),
        }
    }

    pub fn restore(self) -> Result<Multilevel> {
        let term = |record: &TermRecord| match record {
            TermRecord::Varying { name, columns, correlated: true, .. } => {
                Term::varying(name, columns)
            }
            TermRecord::Varying { name, columns, .. } => {
                Term::varying(name, columns).uncorrelated()
            }
            TermRecord::Shared { name, columns } => Term::penalized(name, *columns),
        };
        let plain = self.plain.restore::<f64>()?;
        let mut sums =
            Sums::new(self.terms.iter().map(term).collect(), plain.statistics().columns())?;
        let mut varying = sums.varying.iter_mut();
        for record in self.terms {
            if let TermRecord::Varying { levels, origin, products, .. } = record
                && let Some(own) = varying.next()
            {
                own.origin = origin.vector("origin entries", own.size(), check::FINITE)?.into();
                own.products = products.matrix("products", own.products.ncols())?;
                check::size("rows of products", levels.len() * own.size(), own.products.nrows())?;
                own.levels = Levels::new(levels);
            }
        }
        let shared =
            self.shared_products.matrix("shared products", sums.shared_products.ncols())?;
        check::size("rows of shared products", sums.shared_products.nrows(), shared.nrows())?;
        let exists = |term: u32, place: u32| {
            sums.varying
                .get(term as usize)
                .is_some_and(|term| (place as usize) < term.products.nrows())
        };
        let fits = |&([first, i, second, j], Number(product)): &([u32; 4], Number)| {
            first < second && exists(first, i) && exists(second, j) && product.is_finite()
        };
        require(self.crossed.iter().all(fits), "a crossed product is of no two effects")?;
        for (term, order) in self.level_orders {
            check::index("varying term", term, sums.varying.len())?;
            sums.varying[term].levels.declare_order(order);
        }
        sums.shared_products = shared;
        sums.weight = check::POSITIVE.scalar("the weight", self.weight.0)?;
        sums.outcome_scale = check::POSITIVE.scalar("the outcome's scale", self.outcome_scale.0)?;
        sums.shift = self.shift.map(|shift| shift.restore(&sums)).transpose()?;
        sums.crossed = self.crossed.into_iter().map(|(key, product)| (key, product.0)).collect();
        let priors =
            self.sd_scales.iter().try_fold(
                ScalePriors::default().with_lkj(self.lkj.0)?,
                |priors, (name, scale)| priors.with_sd_scale(name, scale.0),
            )?;
        Multilevel::from_sums(plain, sums, &priors, &self.sampler.restore()?.sampler())
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct AbsorbedRecord {
    pub within: WithinRecord,
    pub factors: Vec<(String, usize)>,
    pub rank: usize,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum WithinRecord {
    Exact(Box<PosteriorRecord>),
    Sandwich(Box<SandwichRecord>),
}

impl AbsorbedRecord {
    pub fn of(Absorbed { within, factors, rank }: &Absorbed) -> Self {
        let within = match within {
            Within::Exact(model) => WithinRecord::Exact(PosteriorRecord::of(model).into()),
            Within::Sandwich(model) => WithinRecord::Sandwich(SandwichRecord::of(model).into()),
        };
        Self { within, factors: factors.clone(), rank: *rank }
    }

    pub fn restore(self) -> Result<Absorbed> {
        let within = match self.within {
            WithinRecord::Exact(record) => Within::Exact(Box::new(record.restore()?)),
            WithinRecord::Sandwich(record) => Within::Sandwich(record.restore()?),
        };
        Ok(Absorbed { within, factors: self.factors, rank: self.rank })
    }
}
