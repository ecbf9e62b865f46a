//! The forecasts of one origin, from any model.

use ndarray::Array1;
use rand::SeedableRng;

use super::schedule::Origin;
use super::{Scores, Walk};
use crate::answers::evaluate::Scored;
use crate::answers::forecast::{FEWEST_DRAWS, Forecast, Quantity};
use crate::error::Result;
use crate::formula::{Coming, Design, Observation};
use crate::inference::answer::Answer;
use crate::numerics::random::Generator;

impl Walk<'_> {
    pub(super) fn score(
        &self,
        design: &Design,
        answer: &Answer,
        origin: &Origin,
    ) -> Result<Scores> {
        // Each origin has a stream of its own, so that the simulations' errors cancel in the scores.
        let seed = self.regression.recipe.sampler.seed ^ origin.targets.start as u64;
        let mut rng = Generator::seed_from_u64(!seed);
        let scores = self.score_chains(design, answer, &self.schedule.chains(origin), &mut rng);
        scores.map_err(|error| self.schedule.at_origin(error, origin))
    }

    /// If some row cannot be predicted, as one of a new level cannot, the chains are halved until it is alone.
    fn score_chains(
        &self,
        design: &Design,
        answer: &Answer,
        chains: &[Vec<Option<usize>>],
        rng: &mut Generator,
    ) -> Result<Scores> {
        if chains.is_empty() {
            return Ok(Scores::default());
        }
        let observation = |&place: &usize| self.schedule.observations[place];
        let mut steps: Vec<Observation> =
            chains.iter().flatten().flatten().map(observation).collect();
        steps.sort_unstable_by_key(|step| step.row);
        let rows: Vec<usize> = steps.iter().map(|step| step.row).collect();
        let timeline = self.schedule.timeline;
        let coming = Coming::new(design, &self.feedback, &self.held.part(&rows), timeline, &rows)?;
        let coming = coming.with_paths(false)?;
        let forecast = match Forecast::new(design, answer, &coming) {
            Ok(forecast) => forecast,
            Err(refusal) if chains.len() == 1 => {
                return Ok(Scores { scored: Vec::new(), first_refusal: Some(refusal) });
            }
            Err(_) => {
                let (first, second) = chains.split_at(chains.len() / 2);
                let mut scores = self.score_chains(design, answer, first, rng)?;
                scores.add(self.score_chains(design, answer, second, rng)?);
                return Ok(scores);
            }
        };

        let last_period = rows.iter().map(|&row| timeline.period(row)).max();
        let is_target = |step: usize| Some(timeline.period(rows[step])) == last_period;
        let precisions = Array1::from_iter(steps.iter().map(|step| step.precision));
        let forecast = forecast.with_precisions(&precisions)?;
        let predicted = forecast.simulate(Quantity::Outcome, &is_target, FEWEST_DRAWS, rng)?;
        let scored = |step: usize| {
            Ok(Scored { forecast: predicted.observation(step)?, observation: steps[step] })
        };
        let targets = (0..steps.len()).filter(|&step| is_target(step));
        Ok(Scores { scored: targets.map(scored).collect::<Result<_>>()?, first_refusal: None })
    }
}
