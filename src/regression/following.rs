//! Sums a source's rows in the reading that learns their levels.

use super::recipe::Recipe;
use crate::data::Source;
use crate::error::Result;
use crate::formula::{Design, Follower, Grown, Pass, UnlearnedDesign, Wanted, Written};
use crate::numerics::linalg::Earlier;

/// What has been summed from some rows, in one design's columns.
pub(super) trait RunningSums {
    fn add_batch(&mut self, design: &Design, recipe: &Recipe, rows: &Written) -> Result<()>;

    /// Moves to a design with more levels, and says whether it could. If not, it is of no more use.
    fn recode(&mut self, design: &Design, columns: &[Earlier]) -> Result<bool>;
}

/// The design and the sums of all its rows, from one reading where that can give both.
pub(super) fn learn_and_sum<S: RunningSums>(
    unlearned: UnlearnedDesign,
    recipe: &Recipe,
    source: &dyn Source,
    empty: &dyn Fn(&Design) -> Result<S>,
) -> Result<(Design, S, Pass)> {
    let mut following = Following { recipe, empty, so_far: None };
    let Grown { design, pass } = unlearned.learn_with(source, &mut following)?;
    recipe.model(&design)?;
    if let Some(pass) = pass
        && let Some((_, sums)) = following.so_far
    {
        return Ok((design, sums, pass));
    }
    let mut sums = empty(&design)?;
    let mut add = |rows: Written| sums.add_batch(&design, recipe, &rows);
    let pass = design.each_batch(source, Wanted::First, &mut add)?;
    Ok((design, sums, pass))
}

struct Following<'a, S> {
    recipe: &'a Recipe,
    empty: &'a dyn Fn(&Design) -> Result<S>,
    so_far: Option<(Design, S)>,
}

impl<S: RunningSums> Follower for Following<'_, S> {
    fn follow(&mut self, design: &Design) -> Result<bool> {
        let Some((earlier, sums)) = &mut self.so_far else {
            if !design.depends_on_rows() {
                // A model that is refused is so before its rows are summed.
                self.recipe.model(design)?;
            }
            self.so_far = Some((design.clone(), (self.empty)(design)?));
            return Ok(true);
        };
        if design.names() != earlier.names() {
            let Some(columns) = design.columns_in(earlier) else { return Ok(false) };
            if !sums.recode(design, &columns)? {
                return Ok(false);
            }
        }
        *earlier = design.clone();
        Ok(true)
    }

    fn add(&mut self, rows: Written) -> Result<()> {
        let Some((design, sums)) = &mut self.so_far else { return Ok(()) };
        sums.add_batch(design, self.recipe, &rows)
    }
}
