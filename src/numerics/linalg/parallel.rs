//! Jobs side by side, in ways whose results do not depend on the number of threads.

/// Runs two jobs, side by side when there are threads.
pub(crate) fn join<A: Send, B: Send>(
    first: impl FnOnce() -> A + Send,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    #[cfg(feature = "rayon")]
    if rayon::current_num_threads() > 1 {
        return rayon::join(first, second);
    }
    (first(), second())
}

/// Runs `job` on every item, side by side when there are threads.
pub(crate) fn for_each<T: Send>(items: &mut [T], job: &(impl Fn(&mut T) + Sync)) {
    match items {
        [] => {}
        [only] => job(only),
        _ => {
            let (left, right) = items.split_at_mut(items.len() / 2);
            join(|| for_each(left, job), || for_each(right, job));
        }
    }
}

/// The result of `job` for every item, side by side when there are threads.
pub(crate) fn map<T: Send, U: Send>(
    items: impl IntoIterator<Item = T>,
    job: impl Fn(T) -> U + Sync,
) -> Vec<U> {
    let mut slots: Vec<_> = items.into_iter().map(|item| (Some(item), None)).collect();
    for_each(&mut slots, &|(item, found)| *found = item.take().map(&job));
    slots.into_iter().filter_map(|(_, found)| found).collect()
}
