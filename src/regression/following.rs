//! Sums a source's rows in the reading that learns their levels.

use super::reading::Summarized;
use super::recipe::Recipe;
use crate::data::Source;
use crate::error::Result;
use crate::formula::{Design, Follower, Grown, UnlearnedDesign, Written};

struct Following<'a> {
    recipe: &'a Recipe,
    so_far: Option<(Design, Summarized)>,
}

impl Summarized {
    /// The design and the summary of its rows, from one reading where that can give both.
    pub fn learn(
        unlearned: UnlearnedDesign,
        recipe: &Recipe,
        source: &dyn Source,
    ) -> Result<(Design, Self)> {
        let mut following = Following { recipe, so_far: None };
        let Grown { design, pass } = unlearned.learn_with(source, &mut following)?;
        recipe.model(&design)?;
        let summary = match (pass, following.so_far) {
            (Some(pass), Some((_, mut summary))) => {
                summary.end_pass(&pass);
                summary
            }
            _ => Self::new(&design)?.add(&design, recipe, source)?,
        };
        Ok((design, summary))
    }
}

impl Follower for Following<'_> {
    fn follow(&mut self, design: &Design) -> Result<bool> {
        let Some((earlier, summary)) = &mut self.so_far else {
            if !design.depends_on_rows() {
                // A model that is refused is so before its rows are summed.
                self.recipe.model(design)?;
            }
            self.so_far = Some((design.clone(), Summarized::new(design)?));
            return Ok(true);
        };
        if design.names() != earlier.names() {
            let Some(columns) = design.columns_in(earlier) else { return Ok(false) };
            match summary.statistics.recoded(&columns) {
                Some(statistics) if summary.half_precision.is_empty() => {
                    summary.statistics = statistics.with_names(design.names())?;
                }
                _ => return Ok(false),
            }
        }
        *earlier = design.clone();
        Ok(true)
    }

    fn add(&mut self, rows: Written) -> Result<()> {
        let Some((design, summary)) = &mut self.so_far else { return Ok(()) };
        summary.add_batch(design, self.recipe, &rows)
    }
}
