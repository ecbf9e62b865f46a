//! Conjugate gradients for several right-hand sides at once, which gives up early where it is slow.

/// The right-hand sides that are solved for side by side.
pub(super) const LANES: usize = 8;

/// One number for each of them.
pub(super) type Lanes = [f64; LANES];

/// More steps than this take longer than a better preconditioner would.
const MAX_STEPS: usize = 80;

/// After each round of so many steps, a solve that is not on pace to end within those is given up.
const ROUND: usize = 4;

fn inner_products(a: &[Lanes], b: &[Lanes]) -> Lanes {
    let mut sums = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        sums = std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
    }
    sums
}

/// Solves A·x = right, where `times` writes A times each lane and `diagonal` is near A's. A may be
/// singular. It ends when each lane's residual has a norm within the tolerance, as weighed by one over
/// the diagonal.
pub(super) fn conjugate_gradients(
    times: impl Fn(&[Lanes], &mut [Lanes]),
    diagonal: &[f64],
    rights: Vec<Lanes>,
    tolerance: f64,
) -> Option<Vec<Lanes>> {
    let preconditioned = |residuals: &[Lanes]| -> Vec<Lanes> {
        let divided = |(lanes, own): (&Lanes, &f64)| lanes.map(|entry| entry / own);
        residuals.iter().zip(diagonal).map(divided).collect()
    };
    let enough = tolerance * tolerance;
    let mut solved = vec![[0.0; LANES]; diagonal.len()];
    let mut images = solved.clone();
    let mut residuals = rights;
    let mut directions = preconditioned(&residuals);
    let mut squares = inner_products(&residuals, &directions);
    let mut before_round = squares;
    for step in 0..=MAX_STEPS {
        let is_done = squares.map(|own| own <= enough);
        if !is_done.contains(&false) {
            return Some(solved);
        }
        if step > 0 && step.is_multiple_of(ROUND) {
            let rounds_left = ((MAX_STEPS - step) / ROUND) as i32;
            let at_end = |lane: usize| {
                squares[lane] * (squares[lane] / before_round[lane]).powi(rounds_left)
            };
            if !(0..LANES).all(|lane| is_done[lane] || at_end(lane) <= enough) {
                break;
            }
            before_round = squares;
        }

        // A lane that is done takes no more steps, which would only divide rounding by rounding.
        let ratios = |above: Lanes, below: Lanes| -> Lanes {
            std::array::from_fn(|lane| if is_done[lane] { 0.0 } else { above[lane] / below[lane] })
        };
        times(&directions, &mut images);
        let lengths = ratios(squares, inner_products(&directions, &images));
        for k in 0..solved.len() {
            for lane in 0..LANES {
                solved[k][lane] += lengths[lane] * directions[k][lane];
                residuals[k][lane] -= lengths[lane] * images[k][lane];
            }
        }
        let gradients = preconditioned(&residuals);
        let next_squares = inner_products(&residuals, &gradients);
        let kept = ratios(next_squares, squares);
        for (direction, gradient) in directions.iter_mut().zip(gradients) {
            *direction = std::array::from_fn(|lane| gradient[lane] + kept[lane] * direction[lane]);
        }
        squares = next_squares;
    }
    None
}
