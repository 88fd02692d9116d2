//! Encoded songs to a training matrix, and fitted parameters back to one weight row an input.

use moodnet::model::{Features, Linear, LyricsEncoder};
use moodnet::recipe::LyricsRecipe;
use moodnet_lyrics::{SHAPE_COUNT, WordVectors};
use ndarray::{Array1, Array2, ArrayView1, Axis, s};

use super::algebra::principal_directions;
use super::matrix::{Matrix, centre, resizing, side_by_side};
use super::to_linear;

/// Weaker directions than these get next to no weight under a useful penalty.
pub(super) const MAX_DIRECTIONS: usize = 384;
/// This many songs show the principal directions well enough.
const SONGS_AT_ONCE: usize = 4000;

/// One song's `(input, value)` pairs, or some of them.
type Pairs<'a> = &'a [(u32, f32)];

/// A training matrix, and how its columns follow from the encoder's inputs.
pub(super) struct Inputs {
    pub matrix: Matrix,
    /// `[inputs, columns]` for the features and then for any embedding: the dense columns are each
    /// part's inputs times its own, less `offset`.
    projections: Vec<Array2<f32>>,
    offset: Array1<f64>,
    /// The word that each sparse column stands for.
    common_words: Vec<usize>,
}

/// The matrix's principal directions, from a sample of its songs if there are many.
pub(super) fn directions_of(matrix: &Matrix, count: usize) -> Array2<f64> {
    let sample: Vec<usize> =
        (0..matrix.songs()).step_by(matrix.songs().div_ceil(SONGS_AT_ONCE)).collect();
    principal_directions(&matrix.select(&sample), count, 1)
}

impl Inputs {
    /// A dense column for each number, and one for its distance from the mean.
    pub fn numbers(songs: &[Pairs<'_>], distance_weight: f32) -> Self {
        let width = songs[0].len();
        let scales =
            Array1::from_shape_fn(
                width,
                |input| if input < width / 2 { 1.0 } else { distance_weight },
            );
        let dense = Array2::from_shape_fn((songs.len(), scales.len()), |(song, input)| {
            songs[song][input].1
        }) * &scales;
        Self::new(&dense, Array2::from_diag(&scales), vec![Vec::new(); songs.len()], Vec::new())
    }

    /// A sparse column for each common word; dense ones for the summed word vectors and the shape.
    pub fn lyrics(
        songs: &[Pairs<'_>],
        encoder: &LyricsEncoder,
        vectors: Option<&WordVectors>,
        recipe: &LyricsRecipe,
    ) -> Self {
        let words = encoder.vocabulary.words();
        let mut song_counts = vec![0; encoder.width()];
        for &(input, _) in songs.iter().copied().flatten() {
            song_counts[input as usize] += 1;
        }
        let common_words: Vec<usize> =
            (0..words.len()).filter(|&word| song_counts[word] >= recipe.min_songs.max(1)).collect();
        let column_of = |&(input, value): &(u32, f32)| {
            Some((common_words.binary_search(&(input as usize)).ok()? as u32, value))
        };
        let sparse = songs.iter().map(|song| song.iter().filter_map(column_of).collect()).collect();

        let dimensions = vectors.map_or(0, WordVectors::dimensions);
        let mut projection = Array2::zeros((encoder.width(), dimensions + SHAPE_COUNT));
        if let Some(vectors) = vectors {
            write_directions(words, &common_words, vectors, &mut projection);
        }
        let shape_scale = recipe.shape_weight / (SHAPE_COUNT as f32).sqrt();
        projection.slice_mut(s![words.len().., dimensions..]).diag_mut().fill(shape_scale);

        let mut dense = Array2::zeros((songs.len(), projection.ncols()));
        for (mut row, song) in dense.rows_mut().into_iter().zip(songs) {
            for &(input, value) in *song {
                row.scaled_add(value, &projection.row(input as usize));
            }
        }
        let spread = dense.slice(s![.., ..dimensions]).var_axis(Axis(0), 0.0).sum().sqrt();
        let vector_scale = if spread > 1e-3 { recipe.vector_weight / spread } else { 0.0 };
        for matrix in [&mut dense, &mut projection] {
            matrix.slice_mut(s![.., ..dimensions]).mapv_inplace(|value| value * vector_scale);
        }
        Self::new(&dense, projection, sparse, common_words)
    }

    /// Centres the dense columns, which speeds up the fit.
    fn new(
        dense: &Array2<f32>,
        projection: Array2<f32>,
        sparse: Vec<Features>,
        common_words: Vec<usize>,
    ) -> Self {
        let mut dense = dense.mapv(f64::from);
        let offset = centre(&mut dense);
        let matrix = Matrix { dense, sparse, sparse_width: common_words.len() };
        Self { matrix, projections: vec![projection], offset, common_words }
    }

    /// Adds a dense column for each of the embeddings' principal directions, together of this size.
    pub fn with_embeddings(mut self, songs: &[Pairs<'_>], size: f64) -> Self {
        let width = songs[0].len();
        if width == 0 {
            return self;
        }
        let table = |songs: &[Pairs<'_>]| {
            Array2::from_shape_fn((songs.len(), width), |(song, input)| songs[song][input].1)
        };
        let sample: Vec<Pairs<'_>> =
            songs.iter().copied().step_by(songs.len().div_ceil(SONGS_AT_ONCE)).collect();
        let sample = Matrix::of(table(&sample).mapv(f64::from));
        let directions =
            principal_directions(&sample, MAX_DIRECTIONS, 1) * resizing(sample.size(), size);
        let directions = directions.mapv(|weight| weight as f32);
        let mut columns = Array2::zeros((songs.len(), directions.ncols()));
        for (mut rows, songs) in
            columns.axis_chunks_iter_mut(Axis(0), SONGS_AT_ONCE).zip(songs.chunks(SONGS_AT_ONCE))
        {
            rows.assign(&table(songs).dot(&directions).mapv(f64::from));
        }
        self.offset = self.offset.into_iter().chain(centre(&mut columns)).collect();
        self.matrix.dense = side_by_side(&self.matrix.dense, &columns);
        self.projections.push(directions);
        self
    }

    /// `[columns + 1, outputs]` parameters, with the bias last, as a layer on the encoder's inputs.
    /// That needs no word vectors.
    pub fn fold(&self, parameters: &Array2<f64>) -> Linear {
        let (dense, rest) = parameters.view().split_at(Axis(0), self.offset.len());
        let (mut weights, mut first) = (Array2::zeros((0, parameters.ncols())), 0);
        for projection in &self.projections {
            let own =
                dense.slice(s![first..first + projection.ncols(), ..]).mapv(|weight| weight as f32);
            weights
                .append(Axis(0), projection.dot(&own).mapv(f64::from).view())
                .expect("each has every output");
            first += projection.ncols();
        }
        for (&input, own) in self.common_words.iter().zip(rest.rows()) {
            weights.row_mut(input).scaled_add(1.0, &own);
        }
        to_linear(&weights, &(&rest.slice(s![-1, ..]) - &self.offset.dot(&dense)))
    }
}

/// Writes each word's vector, less the common words' mean and scaled to length 1.
fn write_directions(
    words: &[String],
    common: &[usize],
    vectors: &WordVectors,
    projection: &mut Array2<f32>,
) {
    let vector = |word: usize| vectors.get(&words[word]).map(ArrayView1::from);
    let known: Vec<ArrayView1<'_, f32>> = common.iter().filter_map(|&word| vector(word)).collect();
    let mean =
        known.iter().fold(Array1::<f32>::zeros(vectors.dimensions()), |sum, vector| sum + vector)
            / known.len().max(1) as f32;
    for word in 0..words.len() {
        if let Some(vector) = vector(word) {
            let direction = &vector - &mean;
            let length = direction.dot(&direction).sqrt().max(1e-9);
            projection.slice_mut(s![word, ..vectors.dimensions()]).assign(&(direction / length));
        }
    }
}
