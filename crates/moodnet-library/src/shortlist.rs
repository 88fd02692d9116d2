//! The best few of many tracks.

use crate::SoundId;

/// The sounds with the lowest costs so far, each once.
#[derive(Clone)]
pub struct Shortlist {
    room: usize,
    /// Up to twice as many. The bits of costs that are not negative are in their order.
    entries: Vec<(u32, SoundId)>,
    /// Only a lower cost can still get in.
    pub worst: f32,
}

impl Shortlist {
    pub fn new(room: usize) -> Self {
        Self { room, entries: Vec::new(), worst: f32::INFINITY }
    }

    /// NaN never gets in, and a negative cost counts as 0.
    #[inline]
    pub fn offer(&mut self, cost: f32, sound: SoundId) {
        if cost < self.worst {
            self.entries.push((if cost > 0.0 { cost.to_bits() } else { 0 }, sound));
            if self.entries.len() > 2 * self.room {
                self.trim();
            }
        }
    }

    fn trim(&mut self) {
        self.entries
            .sort_unstable_by_key(|&(cost, sound)| u128::from(cost) << 64 | u128::from(sound.0));
        self.entries.dedup();
        self.worst =
            self.entries.get(self.room).map_or(self.worst, |(cost, _)| f32::from_bits(*cost));
        self.entries.truncate(self.room);
    }

    /// The cheapest first.
    pub fn sounds(mut self) -> impl Iterator<Item = SoundId> {
        self.trim();
        self.entries.into_iter().map(|(_, sound)| sound)
    }
}
