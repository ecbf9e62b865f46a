//! Connects a formula's absorbed effects to their model.

use super::recipe::{Model, Recipe};
use crate::data::Source;
use crate::error::{Error, Result};
use crate::formula::{Design, Part, Search};
use crate::inference::mcmc::Sampler;
use crate::inference::multilevel::PanelBuilder;
use crate::inference::noise::{Block, Rows};

impl Recipe {
    /// The design without what the effects make redundant, and the model of a source of at most so
    /// many rows.
    pub(super) fn absorb(
        &self,
        design: &Design,
        rows: usize,
        source: &dyn Source,
        sampler: &Sampler<'_>,
    ) -> Result<(Design, Model)> {
        let parts = design.other_parts();
        let errors = self.timed_errors();
        let mut panel = PanelBuilder::new(design.names().len(), parts.len(), &errors, rows)?;
        design.each_batch(source, &mut |batch| {
            let y = batch.y();
            let rows = Rows::new(&batch.blocks[0], &y).with_weights(self.weights(&batch.weights));
            let block = Block { rows, keys: &batch.keys, positions: &batch.kept.positions };
            panel.add(&block, &batch.groups)
        })?;
        for (k, part) in parts.iter().enumerate() {
            check_holds_codes(part, panel.level_names(k))?;
        }

        let factors: Vec<&str> = parts.iter().map(|part| &*part.name).collect();
        let tell = |done, total| sampler.tell(done, total);
        let swept = panel.sweep(design.names().to_vec(), &factors, &tell)?;
        let mut design = design.clone();
        if design.has_interaction() {
            let stated = self.stated_columns(&design);
            design = design.without_redundant(&swept.geometry(), Search::Spanned, &stated);
        }
        let swept = swept.select(&design.kept_columns())?;
        let model = swept.fit(|statistics| self.prior(statistics), self.likelihood, &errors)?;
        Ok((design, Model::Absorbed(model)))
    }
}

/// In `ivreg` the same formula names an instrument, and a measurement is more likely to be one.
fn check_holds_codes(part: &Part, levels: &[String]) -> Result<()> {
    let numbers: Option<Vec<f64>> = levels.iter().map(|level| level.parse().ok()).collect();
    let fraction = numbers.into_iter().flatten().find(|number| number.fract().abs() > 0.0);
    let Some(value) = fraction.filter(|_| part.is_bare_column) else { return Ok(()) };
    let name = &part.name;
    let reason = format!(
        "it holds numbers that are not whole, such as {value}. After | a column is absorbed, with an \
         effect for each of its values as in fixest; it is not an instrument as in ivreg. Write \
         | factor({name}) to absorb it, or + {name} to control for it"
    );
    Err(Error::data(format!("column {name:?}"), reason))
}
