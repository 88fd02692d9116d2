//! The best few of many tracks.

use std::collections::BTreeSet;

use crate::SoundId;

/// The sounds with the lowest costs so far, each once.
#[derive(Clone)]
pub struct Shortlist {
    room: usize,
    /// The bits of costs that are not negative are in their order.
    entries: BTreeSet<(u32, SoundId)>,
    /// Only a lower cost can still get in.
    pub worst: f32,
}

impl Shortlist {
    pub fn new(room: usize) -> Self {
        Self { room, entries: BTreeSet::new(), worst: f32::INFINITY }
    }

    /// NaN never gets in, and a negative cost counts as 0.
    #[inline]
    pub fn offer(&mut self, cost: f32, sound: SoundId) {
        if cost < self.worst {
            self.insert(if cost > 0.0 { cost } else { 0.0 }, sound);
        }
    }

    fn insert(&mut self, cost: f32, sound: SoundId) {
        if self.entries.insert((cost.to_bits(), sound)) && self.entries.len() > self.room {
            self.worst =
                self.entries.pop_last().map_or(self.worst, |(cost, _)| f32::from_bits(cost));
        }
    }

    pub fn sounds(self) -> impl Iterator<Item = SoundId> {
        self.entries.into_iter().map(|(_, sound)| sound)
    }
}
