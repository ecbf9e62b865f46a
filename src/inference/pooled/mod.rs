//! Exchangeable coefficients (Lindley and Smith 1972), as a model with terms.
//!
//! Each coefficient of a group is the group's mean, which is an ordinary coefficient, plus an effect
//! that is normal about 0. That model is sampled, and its draws are added up again.

mod spans;

use std::sync::Arc;

use ndarray::{Array1, Array2, Axis, aview1, concatenate};

use self::spans::{BeyondFlat, ungrouped_directions};
use crate::error::{Error, Result};
use crate::inference::chains;
use crate::inference::chains::Run;
use crate::inference::gaussian::Solver;
use crate::inference::layout::{Layout, Link, Scalar};
use crate::inference::mixture::{Mixture, Sampled, Tails};
use crate::inference::sampling::Sampler;
use crate::inference::summary::RowSummary;
use crate::likelihood::{Likelihood, Noise};
use crate::model::{Group, Model, Term};
use crate::numerics::linalg::{self, Frame};
use crate::prior::Prior;
use crate::statistics::{Centered, Flat, Statistics};

pub(crate) struct Pools<'a> {
    groups: &'a [Group],
    statistics: &'a Statistics,
    likelihood: Likelihood<f64>,
    frame: Frame,
    has_means: Vec<bool>,
    /// The half-Cauchy scale of each group's sd.
    sd_scales: Vec<f64>,
    pub layout: Layout,
    tails: Tails,
}

pub(super) fn sample(
    groups: &[Group],
    likelihood: Likelihood<f64>,
    statistics: &Statistics,
    sampler: &Sampler<'_>,
) -> Result<Arc<Mixture>> {
    let pools = Pools::new(groups, likelihood, statistics)?;
    let ordinary = pools.ordinary();
    let solver = pools.solver(&ordinary)?;
    let finish = |run: Run| {
        let mixture = Arc::new(pools.mixture(pools.added_up(&solver, &ordinary, run)));
        Ok(Sampled { mixture, coefficient_names: statistics.headings() })
    };
    Ok(chains::run(&solver, None, true, sampler, finish)?.mixture)
}

/// A coefficient of the model with terms that is no effect.
struct Ordinary {
    /// The coefficients that it moves, by their place in the frame.
    moves: Vec<usize>,
    /// A mean and an sd, unless it is flat.
    prior: Option<(f64, f64)>,
}

impl<'a> Pools<'a> {
    pub fn new(
        groups: &'a [Group],
        likelihood: Likelihood<f64>,
        statistics: &'a Statistics,
    ) -> Result<Self> {
        let columns = statistics.columns();
        let centered = Centered::new(statistics);
        let root = statistics.root();
        let mut flat = ungrouped_directions(statistics, groups)?;
        let mut has_means = Vec::new();
        for group in groups {
            let together =
                Array1::from_shape_fn(columns, |j| f64::from(group.columns.contains(&j)));
            let widened = concatenate![Axis(1), flat, together.insert_axis(Axis(1))];
            let is_flat = group.mean_prior.is_none()
                && statistics.check_identified(&Flat::Directions(widened.clone())).is_ok();
            has_means.push(is_flat || group.mean_prior.is_some());
            if is_flat {
                flat = widened;
            }
        }

        let beyond = BeyondFlat::new(&root, &flat);
        let variation =
            if centered.first == 1 { centered.response_norm() } else { beyond.response_norm() };
        let mut layout = Layout::of_coefficients(columns);
        let mut tails = Tails::LIGHT;
        match likelihood.noise {
            Noise::Known { sd } => layout.known_sd = Some(sd),
            Noise::Unknown(prior) => {
                tails.noise = prior.tail_index(statistics.residual_rows(flat.ncols()))
            }
        }
        let mut sd_scales = Vec::new();
        let mut heavy: Vec<_> =
            flat.columns().into_iter().map(|direction| (direction.to_vec(), tails.noise)).collect();
        for (group, &has_mean) in groups.iter().zip(&has_means) {
            // Each direction in which the rows see the group's spread takes a power of τ.
            let (seen, unseen) = beyond.split(&group.columns)?;
            let index = 1.0 + seen as f64;
            heavy.extend(unseen.into_iter().map(|direction| (direction, index)));
            if has_mean {
                layout
                    .scalars
                    .push(Scalar { name: format!("{} mean", group.name), link: Link::Identity });
                tails.hyperparameters.push(if group.mean_prior.is_some() {
                    f64::INFINITY
                } else {
                    index
                });
            }
            layout.scalars.push(Scalar { name: format!("{} sd", group.name), link: Link::Exp });
            tails.hyperparameters.push(index);
            sd_scales.push(match group.sd_scale {
                Some(scale) => scale,
                None => default_sd_scale(group, &root, variation)?,
            });
        }
        for (mut direction, index) in heavy {
            centered.frame.shift_coefficients(&mut direction);
            tails.directions.push((direction.into(), index));
        }
        Ok(Self {
            groups,
            statistics,
            likelihood,
            frame: centered.frame,
            has_means,
            sd_scales,
            layout,
            tails,
        })
    }

    /// For a run in the terms of the caller's coefficients.
    pub fn mixture(&self, run: Run) -> Mixture {
        Mixture::of_run(self.layout.clone(), run, self.frame.clone(), self.tails.clone())
    }

    fn places(&self, group: &Group) -> Vec<usize> {
        group.columns.iter().map(|&j| self.frame.position_of(j)).collect()
    }

    fn members(&self) -> Vec<usize> {
        self.groups.iter().flat_map(|group| self.places(group)).collect()
    }

    /// The means come first.
    fn ordinary(&self) -> Vec<Ordinary> {
        let with_means = self.groups.iter().zip(&self.has_means).filter(|&(_, &has_mean)| has_mean);
        let mut all: Vec<Ordinary> = with_means
            .map(|(group, _)| Ordinary { moves: self.places(group), prior: group.mean_prior })
            .collect();
        let members = self.members();
        let ungrouped = (0..self.statistics.columns()).filter(|k| !members.contains(k));
        all.extend(ungrouped.map(|k| Ordinary { moves: vec![k], prior: None }));
        // A model must have one, even if it moves nothing.
        if all.is_empty() {
            all.push(Ordinary { moves: Vec::new(), prior: Some((0.0, 1.0)) });
        }
        all
    }

    /// The summary's root stands for the rows.
    fn solver(&self, ordinary: &[Ordinary]) -> Result<Solver> {
        let columns = self.statistics.columns();
        let mut root = linalg::row_major(&self.statistics.root());
        for row in linalg::entries_mut(&mut root).chunks_exact_mut(columns + 1) {
            self.frame.shift(&mut row[..columns]);
        }
        let sum = |(i, f): (usize, usize)| ordinary[f].moves.iter().map(|&k| root[[i, k]]).sum();
        let x = Array2::from_shape_fn((root.nrows(), ordinary.len()), sum);
        let y = root.column(columns);
        let rows = linalg::RowViews { x: x.view(), y, weights: None };
        let statistics =
            Statistics::new(ordinary.len())?.with_rows(rows, self.statistics.tally())?;

        let priors = ordinary.iter().map(|each| each.prior.unwrap_or((0.0, f64::INFINITY)));
        let (means, sds): (Vec<f64>, Vec<f64>) = priors.unzip();
        let prior = Prior::from_mean_sd(&aview1(&means), &aview1(&sds))?;
        let mut model = Model::with_prior(prior, self.likelihood);
        for (group, &scale) in self.groups.iter().zip(&self.sd_scales) {
            model.terms.push(Term::penalized(&group.name, group.columns.len()));
            model.scale_priors =
                model.scale_priors.with_sd_scale(&format!("sd({})", group.name), scale)?;
        }
        // With no sizes given, the effects stay in their columns' own units.
        let mut summary = RowSummary::new(statistics, model.terms.clone())?;
        let z = root.select(Axis(1), &self.members());
        summary.products.dense = z.t().dot(&concatenate![Axis(1), z, x, y.insert_axis(Axis(1))]);
        let solver = Solver::new(&model, &summary, None, 0)?;
        if solver.check_noise_is_identified().is_err()
            || solver.factor(&solver.start(), &[]).is_none()
        {
            return Err(Error::PerfectFit);
        }
        Ok(solver)
    }

    fn added_up(&self, solver: &Solver, ordinary: &[Ordinary], run: Run) -> Run {
        let members = self.members();
        let given = run.dense.clone().unwrap_or_default();
        let mut coefficients = Array2::zeros((given.nrows(), self.statistics.columns()));
        let mut points = Vec::new();
        for (k, mut sums) in coefficients.rows_mut().into_iter().enumerate() {
            let (effects, centered) = linalg::row(&given, k).split_at(members.len());
            let mut own = centered.to_vec();
            solver.centered_frame.unshift_coefficients(&mut own);
            for (&place, effect) in members.iter().zip(effects) {
                sums[place] += effect;
            }
            for (each, value) in ordinary.iter().zip(&own) {
                for &place in each.moves.iter() {
                    sums[place] += value;
                }
            }
            let point = linalg::row(&run.points, k);
            let ln_sd = solver.layout.noise_sd(point).ln();
            let mut means = own.into_iter();
            for (ln_ratio, &has_mean) in point.iter().zip(&self.has_means) {
                if has_mean {
                    points.extend(means.next());
                }
                points.push(ln_ratio + ln_sd);
            }
            points.extend(&point[self.groups.len()..]);
        }
        let points = Array2::from_shape_vec((given.nrows(), self.layout.parameters()), points);
        Run {
            points: points.expect("each draw has every parameter"),
            dense: Some(coefficients),
            ..run
        }
    }
}

/// `root` has the cross-products of the rows, and `variation` is the norm of y about its mean.
fn default_sd_scale(group: &Group, root: &Array2<f64>, variation: f64) -> Result<f64> {
    match (linalg::norm(&root.select(Axis(1), &group.columns)), variation) {
        (0.0, _) => Err(Error::Constant { label: format!("the group {:?}", group.name) }),
        (_, 0.0) => Err(Error::Constant { label: "y".to_owned() }),
        (size, _) => Ok(variation / size),
    }
}
