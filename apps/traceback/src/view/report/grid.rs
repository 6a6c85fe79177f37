//! Where a chart's points lie. They are densest where a reader zooms in:
//!
//! ```text
//! |    |    |    | | | | |||||||| | | | | | | |    |    |    |
//! the window     what happened   ^ its onset
//! ```

use std::ops::Range;

/// The edges between points, in order.
#[derive(Clone)]
pub struct Grid(Vec<u64>);

impl Grid {
    /// At most so many `points` of equal width, none of them narrower than `period_ns`.
    pub fn even(window: &Range<u64>, points: usize, period_ns: u64) -> Self {
        Self(edges(window, points, period_ns).chain([window.end]).collect())
    }

    /// A third of the `points` are single samples around the start of `span`, a third cover that with a margin, and a
    /// third cover the rest of the `window`.
    pub fn around(span: &Range<u64>, window: &Range<u64>, points: usize, period_ns: u64) -> Self {
        let third = (points / 3).max(1);
        let within = |start: u64, end: u64, outer: &Range<u64>| {
            start.clamp(outer.start, outer.end)..end.clamp(outer.start, outer.end)
        };
        let fine_ns = period_ns.saturating_mul(third as u64);
        let margin_ns = ((span.end - span.start) / 2).max(fine_ns);
        let near = within(span.start.saturating_sub(margin_ns), span.end.saturating_add(margin_ns), window);
        let onset =
            within(span.start.saturating_sub(fine_ns / 2), span.start.saturating_add(fine_ns / 2), &near);
        let mut all: Vec<u64> = edges(window, third, period_ns).filter(|edge| !near.contains(edge)).collect();
        all.extend(edges(&near, third, period_ns).filter(|edge| !onset.contains(edge)));
        all.extend(edges(&onset, third, period_ns));
        // No point lies across an end of the span, so that the page's sums over it are right.
        all.extend([
            onset.end,
            near.end,
            window.end,
            span.start.clamp(window.start, window.end),
            span.end.clamp(window.start, window.end),
        ]);
        all.sort_unstable();
        all.dedup();
        Self(all)
    }

    pub fn points(&self) -> usize {
        self.0.len().saturating_sub(1)
    }

    /// The point of a sample that was taken at `time_ns`, and so tells of the time up to then. It is most often the
    /// `likely` one.
    #[inline]
    pub fn point_of(&self, time_ns: u64, likely: usize) -> Option<usize> {
        if self.0.get(likely..likely + 2).is_some_and(|edges| edges[0] < time_ns && time_ns <= edges[1]) {
            return Some(likely);
        }
        self.0.partition_point(|&edge| edge < time_ns).checked_sub(1).filter(|&point| point < self.points())
    }
}

fn edges(range: &Range<u64>, points: usize, period_ns: u64) -> impl Iterator<Item = u64> {
    let width_ns = (range.end - range.start).div_ceil(points.max(1) as u64).max(period_ns).max(1);
    range.clone().step_by(width_ns as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn samples_near_the_onset_have_a_point_each_and_the_whole_window_has_few() {
        let grid = Grid::around(&(500_000..600_000), &(0..10_000_000), 300, 10);
        assert!(grid.points() <= 305);
        let point = |time_ns| grid.point_of(time_ns, 0);
        assert_eq!(point(500_010).unwrap() - point(499_910).unwrap(), 10);
        assert_eq!(
            [point(0), point(1), point(10_000_000), point(10_000_001)],
            [None, Some(0), Some(grid.points() - 1), None]
        );
    }
}
