//! Runs each draw of the unknowns forward through a unit's coming rows.
//!
//! A draw has three paths. Two have errors of opposite signs, so that a linear model's mean has no
//! error from them. The third has none, and shows what is owed to the unknowns alone.

use ndarray::{Array2, Axis, aview1};
use rand::SeedableRng;

use super::Quantity;
use super::drawn::{Drawn, Step};
use crate::error::{Result, check};
use crate::formula::PathValues;
use crate::numerics::linalg;
use crate::numerics::marginal::{KnownMoments, ManyDraws};
use crate::numerics::random::Generator;
use crate::predict::SimulatedRow;

const SIGNS: [f64; PATHS_PER_DRAW] = [1.0, -1.0, 0.0];
pub(super) const PATHS_PER_DRAW: usize = 3;

/// Each row that `is_simulated`, with its laws. The units' rows are those that were drawn, in turn.
pub(super) fn run(
    drawn: &Drawn<'_>,
    units: &[&[usize]],
    quantity: Quantity,
    is_simulated: &(dyn Fn(usize) -> bool + Sync),
    rng: &mut Generator,
) -> Result<Vec<(usize, SimulatedRow)>> {
    let mut jobs = Vec::new();
    let mut first = 0;
    for rows in units {
        jobs.push((first..first + rows.len(), Generator::from_rng(rng)));
        first += rows.len();
    }
    let of_unit = |(places, mut rng): (std::ops::Range<usize>, Generator)| {
        let mut values = foldhash::HashMap::default();
        let mut simulated = Vec::new();
        for place in places {
            let row = drawn.rows[place];
            let own = step(drawn, place, |earlier| &values[&earlier], &mut rng)?;
            if is_simulated(row) {
                simulated.push((row, laws(drawn, &own, quantity)));
            }
            values.insert(row, own);
        }
        Ok(simulated)
    };
    let each: Vec<Vec<_>> = linalg::map(jobs, of_unit).into_iter().collect::<Result<_>>()?;
    Ok(each.into_iter().flatten().collect())
}

fn step<'a>(
    drawn: &Drawn<'_>,
    place: usize,
    earlier: impl Fn(usize) -> &'a PathValues,
    rng: &mut Generator,
) -> Result<PathValues> {
    let coming = drawn.forecast.coming;
    let row = drawn.rows[place];
    let on_paths = coming.on_paths(row, PATHS_PER_DRAW * drawn.count(), earlier);
    let mut step = drawn.at_stand_ins(place, PATHS_PER_DRAW);
    if coming.is_fed(row) {
        let (blocks, offsets) = coming.inputs_on(&on_paths)?;
        step = drawn.moved(place, step, &blocks, &offsets);
    }
    let Step { means, noise_scales } = step;
    let errors: Array2<f64> = &aview1(&SIGNS).insert_axis(Axis(1)) * &drawn.errors(place, rng);
    let outcomes = means + noise_scales * errors;
    check::representable("a path of the forecast", &outcomes)?;
    coming.values_on(on_paths, outcomes.into_iter().collect())
}

fn laws(drawn: &Drawn<'_>, values: &PathValues, quantity: Quantity) -> SimulatedRow {
    let values = if quantity == Quantity::Column { &values.column } else { &values.outcomes };
    let (with_errors, without) = values.split_at(values.len() - drawn.count());
    let with_errors = ManyDraws::new(with_errors.to_vec());
    // A few draws of the coefficients may be explosive.
    let (of_observation, of_latent) = match (with_errors.has_steady_moments(), drawn.has_variance())
    {
        (false, _) => (KnownMoments::Neither, KnownMoments::Neither),
        (true, false) => (KnownMoments::Mean, KnownMoments::MeanAndSd),
        (true, true) => (KnownMoments::MeanAndSd, KnownMoments::MeanAndSd),
    };
    let observation = with_errors.law(of_observation);
    let mut latent = ManyDraws::new(without.to_vec()).law(of_latent);
    // Errors raise the mean of an exponential by a factor, and so its uncertainty too.
    let factor = observation.mean() / latent.mean();
    let is_exponential = quantity == Quantity::Column && drawn.forecast.coming.is_logarithm();
    if is_exponential && factor > 1.0 && factor.is_finite() {
        latent = latent.stretched(factor);
    }
    let shift = observation.mean() - latent.mean();
    SimulatedRow { latent: latent.shifted(shift), observation }
}
