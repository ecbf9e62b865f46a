//! A term that is not columns of the model's matrix: a varying effect, a smooth or absorbed effects.

#[derive(Clone, Debug)]
pub(crate) struct Part {
    /// Its grouping, such as `school:class`, or the smooth, such as `s(x)`.
    pub name: String,
    pub role: Role,
    /// Which matrix has its columns. It means nothing for absorbed effects that have no slopes.
    pub block: usize,
    /// The inputs whose levels together make a group.
    pub keys: Vec<usize>,
    /// Whether it is one column, and the formula does not say that this is a factor.
    pub is_bare_column: bool,
    /// Whether its effects are absorbed, and have slopes.
    pub has_slopes: bool,
    /// It means nothing unless this is a smooth.
    pub curve: Curve,
}

/// What kind of smooth a term is.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Curve {
    /// Its straight part is among the coefficients.
    #[default]
    Open,
    Cyclic,
    /// Its columns are the products of two margins' functions, the first one's changing fastest.
    Surface([Margin; 2]),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Margin {
    pub name: String,
    /// A constant and a line are the first two.
    pub functions: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Role {
    Correlated,
    Independent,
    /// With this many columns for each level of any `by`.
    Smooth(usize),
    Absorbed,
}

impl Part {
    /// With no groups.
    pub(super) fn new(name: String, role: Role, block: usize) -> Self {
        let curve = Curve::default();
        Self {
            name,
            role,
            block,
            keys: Vec::new(),
            is_bare_column: false,
            has_slopes: false,
            curve,
        }
    }

    pub fn is_varying(&self) -> bool {
        matches!(self.role, Role::Correlated | Role::Independent)
    }

    /// Whether each group has an effect for each column of its block.
    pub fn has_grouped_columns(&self) -> bool {
        self.is_varying() || self.has_slopes
    }
}

/// A sum of trees.
#[derive(Clone, Debug)]
pub(crate) struct TreesPart {
    pub name: String,
    pub block: usize,
    pub count: usize,
    /// The prior sd of their sum at any row, if it is stated.
    pub sd: Option<f64>,
}
