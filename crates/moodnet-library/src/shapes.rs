//! Regions and routes on the plane of valence and energy.

use std::str::FromStr;

/// The most points that a region or a route has.
pub const MAX_SHAPE_POINTS: usize = 256;
/// The plane is cut into this many bands of energy, and each of those into this many cells.
const DIVISIONS: usize = 64;
/// A drawing may reach past the plane's edge.
const FARTHEST: f32 = 10.0;

type Point = [f32; 2];

/// The inside of a polygon.
pub(crate) struct Region {
    /// The edges that reach into each band.
    bands: Vec<Vec<[Point; 2]>>,
    /// Whether each cell is inside, unless an edge comes near it.
    cells: Vec<Option<bool>>,
}

/// A line through some points. It is parsed from their valence and energy in turn, as in `-0.5,0,0.5,0.8`.
#[derive(Clone, Debug)]
pub struct Route {
    legs: Vec<Leg>,
    length: f32,
    /// The cells cover a square round it, however small it is: that square's middle, and 1 over half its side.
    centre: Point,
    scale: f32,
    /// The leg that is nearest to each cell's middle.
    nearest: Vec<u8>,
}

#[derive(Clone, Copy, Debug)]
struct Leg {
    start: Point,
    /// Of length 1.
    direction: Point,
    length: f32,
    /// The length of those before it.
    before: f32,
}

fn points(text: &str, fewest: usize) -> Option<Vec<Point>> {
    let number = |text: &str| text.trim().parse().ok().filter(|own: &f32| own.abs() <= FARTHEST);
    let numbers: Vec<f32> = text.split(',').map(number).collect::<Option<_>>()?;
    let (points, rest) = numbers.as_chunks();
    (rest.is_empty() && (fewest..=MAX_SHAPE_POINTS).contains(&points.len())).then(|| points.into())
}

#[inline]
fn division(value: f32) -> usize {
    (((value + 1.0) * (DIVISIONS / 2) as f32) as u32 as usize).min(DIVISIONS - 1)
}

#[inline]
fn cell_of(point: Point) -> usize {
    division(point[1]) * DIVISIONS + division(point[0])
}

fn middles() -> Vec<Point> {
    let middle = |place: usize| (2 * place + 1) as f32 / DIVISIONS as f32 - 1.0;
    (0..DIVISIONS * DIVISIONS)
        .map(|cell| [middle(cell % DIVISIONS), middle(cell / DIVISIONS)])
        .collect()
}

impl Region {
    pub fn parse(text: &str) -> Option<Self> {
        let (corners, mut bands) = (points(text, 3)?, vec![Vec::new(); DIVISIONS]);
        let mut is_clear = vec![true; DIVISIONS * DIVISIONS];
        for (&from, &to) in corners.iter().zip(corners.iter().cycle().skip(1)) {
            let reach = |axis: usize| {
                division(from[axis].min(to[axis]))..=division(from[axis].max(to[axis]))
            };
            for band in reach(1) {
                bands[band].push([from, to]);
                is_clear[band * DIVISIONS..][reach(0)].fill(false);
            }
        }
        let mut region = Self { bands, cells: Vec::new() };
        let cells = middles().into_iter().zip(is_clear);
        region.cells =
            cells.map(|(middle, is_clear)| is_clear.then(|| region.winds_round(middle))).collect();
        Some(region)
    }

    /// The point is on the plane, or NaN.
    #[inline]
    pub fn contains(&self, point: Point) -> bool {
        !point[0].is_nan() && self.cells[cell_of(point)].unwrap_or_else(|| self.winds_round(point))
    }

    /// Any number of turns counts, so that a lasso may overshoot its start.
    fn winds_round(&self, [across, up]: Point) -> bool {
        let winding = |[from, to]: &[Point; 2]| {
            let side = (to[0] - from[0]) * (up - from[1]) - (across - from[0]) * (to[1] - from[1]);
            let rise = i32::from(from[1] <= up) - i32::from(to[1] <= up);
            rise * i32::from(rise as f32 * side > 0.0)
        };
        self.bands[division(up)].iter().map(winding).sum::<i32>() != 0
    }
}

impl Leg {
    /// How far along it the point is, and the square of how far off.
    fn locate(&self, point: Point) -> (f32, f32) {
        let ([across, up], own) =
            (self.direction, [point[0] - self.start[0], point[1] - self.start[1]]);
        let along = (own[0] * across + own[1] * up).clamp(0.0, self.length);
        (along, (own[0] - along * across).powi(2) + (own[1] - along * up).powi(2))
    }
}

impl Route {
    /// `None` if the points are all the same.
    pub(crate) fn through(points: &[Point]) -> Option<Self> {
        let (mut legs, mut before) = (Vec::new(), 0.0);
        for &[start, end] in points.array_windows() {
            let way = [end[0] - start[0], end[1] - start[1]];
            let length = way[0].hypot(way[1]);
            if length > f32::EPSILON {
                legs.push(Leg { start, direction: way.map(|own| own / length), length, before });
                before += length;
            }
        }
        let [low, high] = [f32::min, f32::max].map(|pick| {
            [0, 1].map(|axis| points.iter().map(|point| point[axis]).fold(f32::NAN, pick))
        });
        let centre = [0, 1].map(|axis| f32::midpoint(low[axis], high[axis]));
        let reach = 0.75 * (high[0] - low[0]).max(high[1] - low[1]);
        let middles: Vec<Point> = middles()
            .iter()
            .map(|own| [0, 1].map(|axis| centre[axis] + reach * own[axis]))
            .collect();
        // The bits of a distance are in its order, and its lowest can make room for the leg's number.
        let mut nearest = vec![i32::MAX; middles.len()];
        for (leg, number) in legs.iter().zip(0..) {
            for (best, middle) in nearest.iter_mut().zip(&middles) {
                *best = (leg.locate(*middle).1.to_bits().cast_signed() & !0xff | number).min(*best);
            }
        }
        let nearest = nearest.into_iter().map(|best| best as u8).collect();
        (!legs.is_empty()).then_some(Self {
            legs,
            length: before,
            centre,
            scale: reach.recip(),
            nearest,
        })
    }

    /// How far a point has come along it, from 0 to 1, and how far it is off it, as a share of its length.
    #[inline]
    pub(crate) fn locate(&self, point: Point) -> (f32, f32) {
        let cell = cell_of([
            (point[0] - self.centre[0]) * self.scale,
            (point[1] - self.centre[1]) * self.scale,
        ]);
        let leg = &self.legs[usize::from(self.nearest[cell])];
        let (along, square) = leg.locate(point);
        ((leg.before + along) / self.length, square.sqrt() / self.length)
    }
}

impl FromStr for Route {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        points(text, 2).and_then(|points| Self::through(&points)).ok_or(format!(
            "a path takes the valence and energy of 2 to {MAX_SHAPE_POINTS} different points, such as -0.5,0,0.5,0.8"
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_region_has_its_hollow_outside_and_its_overshoot_inside() {
        let hook = Region::parse("-1,-1,1,-1,1,1,0.5,1,0.5,0,-0.5,0,-0.5,1,-1,1").unwrap();
        let points = [[0.0, -0.5], [0.7, 0.9], [0.0, 0.5], [f32::NAN, -0.5]];
        assert_eq!(points.map(|point| hook.contains(point)), [true, true, false, false]);
        let twice = Region::parse(&["-2,-2,2,-2,2,2,-2,2"; 2].join(",")).unwrap();
        assert!(twice.contains([1.0, 1.0]) && twice.contains([-1.0, -1.0]));
        for wrong in ["", "0,0,1,1", "0,0,1,1,0", "0,0,1,1,0,nan", "0,0,1,1,0,x"] {
            assert!(Region::parse(wrong).is_none(), "{wrong}");
        }
    }

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..<_>::default()
        })]
        #[test]
        fn the_cells_change_no_answer(corners in proptest::collection::vec(-1.2..1.2_f32, 10), shift in -0.015..0.015_f32) {
            let text: Vec<String> = corners.iter().map(f32::to_string).collect();
            let region = Region::parse(&text.join(",")).unwrap();
            for point in middles().into_iter().map(|middle| middle.map(|axis| axis + shift)) {
                assert_eq!(region.contains(point), region.winds_round(point));
            }
        }
    }

    #[test]
    fn a_route_turns_its_corners() {
        let route: Route = "-1,-0.5,0,-0.5,0,-0.5,0,0.5".parse().unwrap();
        let places = [[-1.0, -0.5], [-0.5, -0.75], [0.25, 0.0], [0.0, 1.0]];
        let expected = [(0.0, 0.0), (0.25, 0.125), (0.75, 0.125), (1.0, 0.25)];
        assert_eq!(places.map(|point| route.locate(point)), expected);
        let tiny: Route = "0.5,0.5,0.502,0.5,0.502,0.502".parse().unwrap();
        let [first, second] = [[0.501, 0.5], [0.502, 0.501]].map(|point| tiny.locate(point).0);
        assert!((first - 0.25).abs() < 0.01 && (second - 0.75).abs() < 0.01);
        assert!("0.5,0.5,0.5,0.5".parse::<Route>().is_err());
    }
}
