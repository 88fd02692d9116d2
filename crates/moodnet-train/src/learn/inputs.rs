//! Encoded songs to a training matrix, and fitted parameters back to one weight row an input.

use moodnet::model::{Features, Linear, LyricsEncoder};
use moodnet::recipe::LyricsRecipe;
use moodnet_lyrics::{SHAPE_COUNT, WordVectors};
use ndarray::{Array1, Array2, ArrayView1, Axis, s};

use super::logistic::Matrix;
use super::to_linear;

/// A training matrix, and how its columns follow from the encoder's inputs.
pub(super) struct Inputs {
    pub matrix: Matrix,
    /// `[inputs, dense columns]`: the dense columns are the inputs times this, less `offset`.
    projection: Array2<f32>,
    offset: Array1<f64>,
    /// The word that each sparse column stands for.
    common_words: Vec<usize>,
}

impl Inputs {
    /// A dense column for each number, and one for its distance from the mean.
    pub fn numbers(songs: &[&Features], classes: usize, distance_weight: f32) -> Self {
        let width = songs[0].len();
        let scales =
            Array1::from_shape_fn(
                width,
                |input| if input < width / 2 { 1.0 } else { distance_weight },
            );
        let dense = Array2::from_shape_fn((songs.len(), scales.len()), |(song, input)| {
            songs[song][input].1
        }) * &scales;
        Self::new(
            &dense,
            Array2::from_diag(&scales),
            vec![Vec::new(); songs.len()],
            Vec::new(),
            classes,
        )
    }

    /// A sparse column for each common word; dense ones for the summed word vectors and the shape.
    pub fn lyrics(
        songs: &[&Features],
        classes: usize,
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
        Self::new(&dense, projection, sparse, common_words, classes)
    }

    /// Centres the dense columns, which speeds up the fit.
    fn new(
        dense: &Array2<f32>,
        projection: Array2<f32>,
        sparse: Vec<Features>,
        common_words: Vec<usize>,
        classes: usize,
    ) -> Self {
        let dense = dense.mapv(f64::from);
        let offset = dense.sum_axis(Axis(0)) / dense.nrows() as f64;
        let matrix =
            Matrix { dense: dense - &offset, sparse, sparse_width: common_words.len(), classes };
        Self { matrix, projection, offset, common_words }
    }

    /// The same classifier as a layer on the encoder's inputs, which needs no word vectors.
    pub fn fold(&self, parameters: &Array1<f64>) -> Linear {
        let (dense, sparse, bias) = self.matrix.split(parameters);
        let mut weights = self.projection.dot(&dense.mapv(|weight| weight as f32)).mapv(f64::from);
        for (&input, own) in self.common_words.iter().zip(sparse.rows()) {
            weights.row_mut(input).scaled_add(1.0, &own);
        }
        to_linear(&weights, &(&bias - &self.offset.dot(&dense)))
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
