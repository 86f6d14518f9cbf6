use rayon::prelude::*;

/// Enough to keep every core busy, and few enough that a batch's runs and results take little memory.
const BATCH: usize = 512;

/// Does `work` on every core, a batch at a time, and hands its products to `take` in the order of `items`.
pub(crate) fn in_order<T: Send, P: Send, S: Sync, E>(
    items: Vec<T>,
    state: &mut S,
    work: impl Fn(&S, T) -> P + Sync,
    mut take: impl FnMut(&mut S, P) -> Result<(), E>,
) -> Result<(), E> {
    // Starting the thread pool would cost more than checking one run.
    let is_alone = items.len() == 1;
    let mut items = items.into_iter();
    while items.len() > 0 {
        let batch = items.by_ref().take(BATCH);
        let work = |item| work(state, item);
        let products: Vec<P> = if is_alone {
            batch.map(work).collect()
        } else {
            batch.collect::<Vec<T>>().into_par_iter().map(work).collect()
        };
        products.into_iter().try_for_each(|product| take(state, product))?;
    }
    Ok(())
}
