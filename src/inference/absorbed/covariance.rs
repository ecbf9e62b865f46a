//! The covariance of the absorbed effects given all else, over σ²: a generalised inverse of ZᵀWZ.

use std::ops::Range;

use ndarray::{Array1, Array2, aview_mut1, aview1};
use rand::Rng;

use super::cells::Cells;
use super::factor::Factor;
use crate::error::{Result, check};
use crate::inference::gaussian::{EffectAt, Eliminated, Loadings, Pins, Root, System};
use crate::inference::summary::{Coded, Products};
use crate::numerics::linalg;
use crate::numerics::random::{fixed_rng, normal};

/// The draws that stand for a covariance that is too large to factor. The part of an sd that they
/// give has a relative error of 1/√(2·this).
const DRAWS: usize = 256;

/// Weights on the effects of the orthogonal columns. A term is a factor's index among the absorbed ones.
pub(crate) type Combination = Vec<(EffectAt, f64)>;

#[derive(Debug)]
pub(crate) struct EffectsCovariance {
    /// Where each factor's effects are among all.
    places: Vec<Range<usize>>,
    /// The number that each of a factor's levels has.
    sizes: Vec<usize>,
    form: CovarianceForm,
}

#[derive(Debug)]
enum CovarianceForm {
    Factored {
        system: System,
        eliminated: Box<Eliminated>,
        root: Root,
    },
    /// Given the other factors, the largest one's effects are independent with these sds. The rest of
    /// the covariance is that of the draws, of which each effect has a row.
    Drawn {
        largest: usize,
        sds: Vec<f64>,
        draws: Array2<f64>,
    },
}

impl EffectsCovariance {
    pub(super) fn new(cells: &Cells, rank: usize) -> Result<Self> {
        let mut places: Vec<Range<usize>> = Vec::new();
        for factor in &cells.factors {
            let start = places.last().map_or(0, |last| last.end);
            places.push(start..start + factor.effects());
        }
        let form = match factored(cells, rank)? {
            Some(form) => form,
            None => drawn(cells)?,
        };
        Ok(Self { places, sizes: cells.factors.iter().map(Factor::size).collect(), form })
    }

    fn place(&self, EffectAt { term, level, column }: EffectAt) -> usize {
        self.places[term].start + level * self.sizes[term] + column
    }

    pub fn loadings(&self, combination: &Combination) -> Loadings {
        let (largest, sds, draws) = match &self.form {
            CovarianceForm::Factored { system, root, .. } => {
                return system.loadings(root, combination, &[]);
            }
            CovarianceForm::Drawn { largest, sds, draws } => (*largest, sds, draws),
        };
        let mut loadings = Loadings { sparse: Vec::new(), dense: vec![0.0; DRAWS] };
        for &(effect, weight) in combination {
            let of_effect = linalg::row(draws, self.place(effect));
            linalg::subtract_multiple(&mut loadings.dense, -weight, of_effect);
            if effect.term == largest {
                let own = self.place(effect) - self.places[largest].start;
                loadings.sparse.push((own, weight * sds[own]));
            }
        }
        loadings.sparse.sort_unstable_by_key(|&(own, _)| own);
        loadings
    }

    /// One draw of some combinations, about 0.
    pub fn draw(&self, combinations: &[Combination], rng: &mut dyn Rng) -> Array1<f64> {
        let mut effects = vec![0.0; self.places.last().map_or(0, |last| last.end)];
        match &self.form {
            CovarianceForm::Factored { system, eliminated, .. } => {
                system.back_substitute(
                    eliminated,
                    &[],
                    &mut || normal(rng),
                    &self.places,
                    &mut effects,
                );
            }
            CovarianceForm::Drawn { largest, sds, draws } => {
                let normals = Array1::from_shape_simple_fn(DRAWS, || normal(rng));
                aview_mut1(&mut effects).assign(&draws.dot(&normals));
                for (effect, sd) in effects[self.places[*largest].clone()].iter_mut().zip(sds) {
                    *effect += sd * normal(rng);
                }
            }
        }
        let value = |&(at, weight): &(EffectAt, f64)| weight * effects[self.place(at)];
        combinations.iter().map(|combination| combination.iter().map(value).sum()).collect()
    }
}

/// `None` if the factors are crossed too densely to be factored.
fn factored(cells: &Cells, rank: usize) -> Result<Option<CovarianceForm>> {
    let count = cells.factors.len();
    // The one dense column is an outcome of zeros.
    let mut products = Products::empty(
        &Vec::from_iter(cells.factors.iter().map(Factor::size)),
        Array2::zeros((1, 1)),
    );
    for (term, factor) in cells.factors.iter().enumerate() {
        products.grow(term, factor.levels)?;
    }
    let levels: Vec<Vec<u32>> = cells.factors.iter().map(|factor| factor.codes.clone()).collect();
    let shape = (cells.weights.len(), 1);
    let columns = |factor: &Factor| {
        Array2::from_shape_fn((factor.codes.len(), factor.size()), |(row, j)| factor.entry(row, j))
    };
    let coded = Coded {
        cells: products.number_cells(&levels)?,
        columns: cells.factors.iter().map(columns).collect(),
        levels,
    };
    products.add_groups(&coded, &Array2::zeros(shape), &cells.weights);

    let factor = |system: System| {
        let mut equations = system.load(&products);
        Pins::find(&system, &products, rank)?.add_to(&system, &mut equations);
        let eliminated = Box::new(system.eliminate(equations, &vec![None; count], &[])?);
        Some(CovarianceForm::Factored {
            root: eliminated.root(&Array2::zeros((0, 0))),
            system,
            eliminated,
        })
    };
    Ok(System::new(&products, (0..count).collect()).and_then(factor))
}

/// The least-squares effects of pure noise have the covariance sought. Taking the largest factor's
/// means out of the noise first leaves the part that those do not give.
fn drawn(cells: &Cells) -> Result<CovarianceForm> {
    let totals = cells.totals();
    let largest = (0..totals.len()).max_by_key(|&term| cells.factors[term].effects()).unwrap_or(0);
    let effects: usize = cells.factors.iter().map(Factor::effects).sum();
    check::allocation(effects, DRAWS)?;
    let sweep = cells.sweep()?;
    let mut rng = fixed_rng();
    let mut draws = Array2::zeros((effects, DRAWS));
    for mut draw in draws.columns_mut() {
        let error = |weight: &f64| normal(&mut rng) / (weight * DRAWS as f64).sqrt();
        let mut noise: Vec<f64> = cells.weights.iter().map(error).collect();
        sweep.center(&cells.factors[largest], &mut noise);
        draw.assign(&aview1(&sweep.remove_effects(&mut noise)?));
    }
    let of_level = |total: &f64| vec![total.sqrt().recip(); cells.factors[largest].size()];
    let sds = totals[largest].iter().flat_map(of_level).collect();
    Ok(CovarianceForm::Drawn { largest, sds, draws })
}
