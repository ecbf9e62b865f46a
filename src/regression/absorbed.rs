//! Reads a source once, and sweeps a formula's absorbed effects out of it.

use std::cell::RefCell;

use super::reading::{Reading, Summarized};
use super::recipe::Recipe;
use crate::data::Source;
use crate::error::{Error, Result};
use crate::formula::{Design, Part, Role, Search, Wanted};
use crate::inference::absorbed::Swept;
use crate::inference::sampling::Report;
use crate::model::Rows;
use crate::model::of_design::fitted_rows;

pub(super) struct Absorbing {
    /// Without the columns that the effects make redundant.
    pub design: Design,
    pub reading: Reading,
    pub swept: Swept,
}

impl Absorbing {
    pub fn read(
        mut design: Design,
        recipe: &Recipe,
        source: &dyn Source,
        report: Report<'_>,
    ) -> Result<Self> {
        let notes = Summarized::new(&design)?;
        let empty = notes.statistics.clone();
        let notes = RefCell::new(notes);
        let once = |visit: &mut dyn FnMut(&Rows) -> Result<()>| {
            let mut notes = notes.borrow_mut();
            let mut kept = 0;
            let pass = design.each_batch(source, Wanted::All, &mut |written| {
                kept += written.kept.rows();
                notes.note(&design, recipe, &written);
                visit(&fitted_rows(&design, written, 0))
            })?;
            notes.end_pass(&pass);
            notes.check_some_kept(kept as f64)
        };
        let mut swept = Swept::read(&recipe.model(&design)?, &empty, &once, report)?;
        if notes.borrow().statistics.tally().single_precision {
            swept.statistics.mark_single_precision();
        }
        let absorbed = design.other_parts().iter().filter(|part| part.role == Role::Absorbed);
        for (factor, part) in absorbed.enumerate() {
            check_holds_codes(part, swept.level_names(factor))?;
        }
        if design.has_interaction() {
            let stated = recipe.stated_columns(&design);
            design = design.without_redundant(&swept.geometry(), Search::Spanned, &stated);
        }
        let swept = swept.select(&design.kept_columns())?;
        Ok(Self { design, reading: notes.into_inner().reading, swept })
    }
}

/// In `ivreg` the same formula names an instrument, and a measurement is more likely to be one.
fn check_holds_codes(part: &Part, levels: &[String]) -> Result<()> {
    if !part.is_bare_column {
        return Ok(());
    }
    let numbers: Option<Vec<f64>> = levels.iter().map(|level| level.parse().ok()).collect();
    let fraction = numbers.into_iter().flatten().find(|number| number.fract().abs() > 0.0);
    let Some(value) = fraction else { return Ok(()) };
    let name = &part.name;
    let reason = format!(
        "it holds numbers that are not whole, such as {value}. After | a column is absorbed, with an \
         effect for each of its values as in fixest; it is not an instrument as in ivreg. Write \
         | factor({name}) to absorb it, or + {name} to control for it"
    );
    Err(Error::data(format!("column {name:?}"), reason))
}
