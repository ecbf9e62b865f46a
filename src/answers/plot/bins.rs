//! Means of residuals in bins of about equal weight.

/// A row, or the mean of some.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Residual {
    pub x: f64,
    pub value: f64,
    pub weight: f64,
}

impl Residual {
    pub fn mean(rows: &[Self]) -> Self {
        let weight: f64 = rows.iter().map(|row| row.weight).sum();
        let mean =
            |part: fn(&Self) -> f64| rows.iter().map(|row| row.weight / weight * part(row)).sum();
        Self { x: mean(|row| row.x), value: mean(|row| row.value), weight }
    }
}

/// For rows in the order of x. Each bin has at least this weight but for the last, and rows with one x
/// stay together.
pub(super) fn binned(rows: &[Residual], weight_of_bin: f64) -> Vec<Residual> {
    let mut bins = Vec::new();
    let mut start = 0;
    let mut weight = 0.0;
    for (i, row) in rows.iter().enumerate() {
        weight += row.weight;
        let ends_bin = rows.get(i + 1).is_none_or(|next| weight >= weight_of_bin && next.x > row.x);
        if ends_bin {
            let mean = Residual::mean(&rows[start..=i]);
            // Rounding must not take it past a jump.
            bins.push(Residual { x: mean.x.clamp(rows[start].x, row.x), ..mean });
            start = i + 1;
            weight = 0.0;
        }
    }
    bins
}
