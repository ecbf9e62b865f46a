//! Joint draws of some functions, with the θ behind each.

use ndarray::{Array1, Array2, Axis, s};
use rand::distr::weighted::WeightedIndex;
use rand::{Rng, RngExt};

use super::Functions;
use crate::error::{Error, Result, check};
use crate::inference::gaussian::Solver;
use crate::numerics::linalg;
use crate::numerics::random::{choose, normal};
use crate::predict::NoiseLaw;

/// Each draw gets a factor of its own if all of them take no more than this many nanoseconds. Past
/// that a draw takes the nearest of fewer: a model so large has tight scales.
const FACTOR_TIME: f64 = 1e9;
const MIN_FACTORS: usize = 24;

/// Unknowns are drawn this many numbers at a time.
const BLOCK_NUMBERS: usize = 1 << 21;

pub(crate) struct JointDraws {
    /// One draw a row, and a column for each function.
    pub values: Array2<f64>,
    pub points: Array2<f64>,
    /// Where each is among those that the mixture holds. If the functions have trees, that is its forest.
    pub places: Vec<usize>,
    pub noise_sds: Array1<f64>,
    pub law: NoiseLaw,
    /// Under correlated errors, a new one for each value, in units of its row's noise.
    pub errors: Option<Array2<f64>>,
    /// The draws are of so many chains of one length, each in its order.
    pub chains: usize,
}

impl JointDraws {
    /// A row's new error in each draw, in units of its noise.
    pub fn standard_errors(&self, row: usize, rng: &mut dyn Rng) -> Array1<f64> {
        match &self.errors {
            Some(errors) => errors.column(row).to_owned(),
            None => Array1::from_shape_fn(self.noise_sds.len(), |k| self.law.draw_standard(k, rng)),
        }
    }
}

/// Which points some draws are of.
struct Chosen {
    places: Vec<usize>,
    /// They are of so many chains of one length, each in its order.
    chains: usize,
}

impl Functions {
    pub fn draw(&self, rng: &mut dyn Rng, count: usize) -> Result<JointDraws> {
        check::allocation(count, self.len().max(self.mixture.layout.parameters()))?;
        let mut draws = match self.mixture.gaussian_solver() {
            Some(solver) => self.draw_gaussians(solver, rng, count)?,
            None => self.redraw(rng, count),
        };
        draws.values += &self.constants;
        if !self.queries.is_population {
            self.add_new_groups(&mut draws, rng);
        }
        check::representable("a draw", &draws.values)?;
        Ok(draws)
    }

    /// `count` of the `held` points.
    fn choose(&self, held: usize, rng: &mut dyn Rng, count: usize) -> Chosen {
        let chains = self.mixture.run().map(|run| run.settings.chains);
        let Some(chains) = chains.filter(|&chains| count.is_multiple_of(chains) && count <= held)
        else {
            return Chosen { places: choose(rng, held, count), chains: 1 };
        };
        let length = held / chains;
        let mut chosen = Vec::new();
        for chain in 0..chains {
            let mut own = choose(rng, length, count / chains);
            own.sort_unstable();
            chosen.extend(own.into_iter().map(|k| chain * length + k));
        }
        Chosen { places: chosen, chains }
    }

    fn redraw(&self, rng: &mut dyn Rng, count: usize) -> JointDraws {
        let components = self.components();
        let Chosen { places: chosen, chains } = self.choose(components.len(), rng, count);
        let mut values = Array2::zeros((count, self.len()));
        let length = (BLOCK_NUMBERS / components.means.nrows()).max(1);
        for (chosen, mut block) in
            chosen.chunks(length).zip(values.axis_chunks_iter_mut(Axis(0), length))
        {
            let unknowns = components.means.select(Axis(1), chosen).reversed_axes();
            block.assign(&self.at(&unknowns));
        }
        for (row, mut column) in values.columns_mut().into_iter().enumerate() {
            let Some(of_trees) = self.tree_deviations(row, &chosen) else { break };
            column += &of_trees;
        }
        JointDraws {
            points: linalg::gather(components.points.values.view(), &chosen),
            noise_sds: components.noise_sds.select(Axis(0), &chosen),
            law: components.law.select(&chosen),
            places: chosen,
            errors: None,
            values,
            chains,
        }
    }

    fn draw_gaussians(
        &self,
        solver: &Solver,
        rng: &mut dyn Rng,
        count: usize,
    ) -> Result<JointDraws> {
        let fine_points = self.mixture.fine_points();
        let Chosen { places: chosen, chains } = match self.mixture.run() {
            Some(_) => self.choose(fine_points.len(), rng, count),
            None => {
                let choice =
                    WeightedIndex::new(&fine_points.weights).map_err(|_| Error::PerfectFit)?;
                Chosen { places: (0..count).map(|_| rng.sample(&choice)).collect(), chains: 1 }
            }
        };
        let points = linalg::gather(fine_points.values.view(), &chosen);
        let (noise_sds, law) = solver.layout.noise_at(&points);
        let system = &solver.joint()?.system;
        let anchors = ((FACTOR_TIME / system.cost()) as usize).max(MIN_FACTORS);

        let mut values = Array2::zeros((count, self.len()));
        for (anchor, members) in nearest(&points, anchors).into_iter().enumerate() {
            // Rounding may leave no factor far in a tail, where the usual one then serves.
            let factor = |point: &[f64]| solver.factor(point, &[]);
            let usual = || self.mixture.dense.points.iter().find_map(factor);
            let factored =
                factor(linalg::row(&points, anchor)).or_else(usual).ok_or(Error::PerfectFit)?;
            for k in members {
                let unknowns =
                    solver.unknowns(system, &factored, &mut || noise_sds[k] * normal(rng));
                let of_row = |row| {
                    self.weights(row, unknowns.len())
                        .map(|(j, weight)| weight * unknowns[j])
                        .sum::<f64>()
                };
                for (row, value) in values.row_mut(k).indexed_iter_mut() {
                    *value = solver.whitening.unit * of_row(row);
                }
            }
        }
        Ok(JointDraws { values, points, noise_sds, law, places: chosen, errors: None, chains })
    }

    /// The functions at draws of the last unknowns, which are one a row.
    fn at(&self, unknowns: &Array2<f64>) -> Array2<f64> {
        let first_dense = unknowns.ncols() - self.dense.ncols();
        let mut values = unknowns.slice(s![.., first_dense..]).dot(&self.dense.t());
        for row in 0..self.queries.effects.len() {
            for (j, weight) in
                self.weights(row, unknowns.ncols()).take_while(|&(j, _)| j < first_dense)
            {
                values.column_mut(row).scaled_add(weight, &unknowns.column(j));
            }
        }
        values
    }

    /// Rows of one new group share its draw.
    fn add_new_groups(&self, draws: &mut JointDraws, rng: &mut dyn Rng) {
        for new in &self.queries.new_groups {
            let placed = &self.mixture.layout.grouped[new.term];
            let Some(covariance) = &placed.covariance else { continue };
            let Some(z) = &new.z else { continue };
            let size = covariance.size();
            let groups = new.numbers.iter().flatten().max().map_or(0, |&last| last as usize + 1);
            for (k, mut values) in draws.values.rows_mut().into_iter().enumerate() {
                let root = covariance.root(linalg::row(&draws.points, k));
                let mut effects = Vec::with_capacity(groups * size);
                for _ in 0..groups {
                    let standard: Vec<f64> =
                        (0..size).map(|_| draws.noise_sds[k] * normal(rng)).collect();
                    effects.extend(root.chunks_exact(size).map(|row| linalg::dot(row, &standard)));
                }
                for (row, number) in new.numbers.iter().enumerate() {
                    let Some(number) = number else { continue };
                    values[row] +=
                        linalg::dot(linalg::row(z, row), &effects[*number as usize * size..]);
                }
            }
        }
    }
}

/// For each of the first few points, those that are nearest to it.
fn nearest(points: &Array2<f64>, anchors: usize) -> Vec<Vec<usize>> {
    let mut members: Vec<Vec<usize>> = (0..anchors.min(points.nrows())).map(|k| vec![k]).collect();
    if points.nrows() > anchors {
        let scaled = points / &points.std_axis(Axis(0), 0.0).mapv(|sd| sd.max(f64::MIN_POSITIVE));
        for k in anchors..points.nrows() {
            let distance = |anchor: &usize| {
                let pairs = linalg::row(&scaled, k).iter().zip(linalg::row(&scaled, *anchor));
                // Numbers that are not negative have the order of their bits.
                pairs.map(|(a, b)| (a - b) * (a - b)).sum::<f64>().to_bits()
            };
            let nearest = (0..anchors).min_by_key(distance).unwrap_or(0);
            members[nearest].push(k);
        }
    }
    members
}
