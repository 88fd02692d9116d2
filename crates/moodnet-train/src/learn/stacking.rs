//! Stacking after Chen and Li: fold models give out-of-fold outputs, a softmax layer is trained
//! on those, and new songs get the fold models' average.

use moodnet::LabelKind;
use moodnet::model::{Head, Linear, Plane, QUADRANTS, Side, Sides, Stack, StackInput, softmax};
use moodnet::recipe::StackingRecipe;
use ndarray::Array1;
use rayon::prelude::*;

use super::hints::Hints;
use super::layer;
use super::matrix::Matrix;
use super::sides::SideSongs;
use super::softmax::Design;
use crate::LabelSet;

/// One modality's songs for one label set.
pub(super) struct Task<'a> {
    pub side: &'a SideSongs<'a>,
    pub hints: Hints,
    /// Its songs' rows of the side's matrix, with their hints.
    pub matrix: Matrix,
    /// For each of those rows, its song's position in the label set's targets and folds.
    pub songs: Vec<usize>,
    pub classes: usize,
}

/// A trained side, and each song's calibrated logits from the model that did not see it.
struct Stacked {
    side: Side,
    out_of_fold: Vec<Option<Vec<f32>>>,
}

pub(super) fn fit_head(
    set: &LabelSet,
    tasks: &Sides<Task<'_>>,
    targets: &[usize],
    folds: &[usize],
    recipe: &StackingRecipe,
) -> (Head, Stack) {
    let fit =
        |task: &Option<Task<'_>>| task.as_ref().map(|task| fit_side(task, targets, folds, recipe));
    let (audio, lyrics) = rayon::join(|| fit(&tasks.audio), || fit(&tasks.lyrics));

    let (mut pairs, mut pair_targets) = (Vec::new(), Vec::new());
    if let (Some(audio), Some(lyrics)) = (&audio, &lyrics) {
        for (song, &target) in targets.iter().enumerate() {
            if let (Some(audio), Some(lyrics)) =
                (&audio.out_of_fold[song], &lyrics.out_of_fold[song])
            {
                pairs.push([&audio[..], lyrics].concat());
                pair_targets.push(target);
            }
        }
    }
    let trusts = [recipe.fusion.audio_weight, recipe.fusion.lyrics_weight];
    let (fusion, _) = layer::fit(&pairs, &pair_targets, set.classes.len(), &trusts);

    // The plane is spread for songs with audio, which is what a library holds.
    let unseen = audio
        .iter()
        .chain(&lyrics)
        .take(1)
        .flat_map(|stacked| stacked.out_of_fold.iter().flatten());
    let plane = (set.classes == QUADRANTS)
        .then(|| Plane::fit(&unseen.map(|logits| softmax(logits)).collect::<Vec<_>>()));
    let sides = Sides {
        audio: audio.map(|stacked| stacked.side),
        lyrics: lyrics.map(|stacked| stacked.side),
    };
    let kind = LabelKind::One;
    (
        Head { name: set.name.clone(), kind, classes: set.classes.clone(), plane },
        Stack { kind, sides, fusion },
    )
}

/// One fold's models, one for each penalty.
struct FoldFit {
    held_out: Vec<usize>,
    parameters: Vec<Array1<f64>>,
}

fn fit_side(
    task: &Task<'_>,
    all_targets: &[usize],
    folds: &[usize],
    recipe: &StackingRecipe,
) -> Stacked {
    let (matrix, penalties, output) = (&task.matrix, task.side.penalties, recipe.fusion.input);
    let targets: Vec<usize> = task.songs.iter().map(|&song| all_targets[song]).collect();
    let fit_fold = |fold: usize| {
        let (held_out, training): (Vec<usize>, Vec<usize>) =
            (0..targets.len()).partition(|&row| folds[task.songs[row]] == fold);
        let training_targets: Vec<usize> = training.iter().map(|&row| targets[row]).collect();
        let fit = || {
            matrix.select(&training).fit(
                &training_targets,
                task.classes,
                penalties,
                recipe.training.epochs,
            )
        };
        (!held_out.is_empty()).then(|| FoldFit { held_out, parameters: fit() })
    };
    let fits: Vec<FoldFit> =
        (0..recipe.fusion.folds).into_par_iter().filter_map(fit_fold).collect();

    let calibrate = |choice: usize| {
        let mut outputs = vec![Vec::new(); targets.len()];
        for fit in &fits {
            let logits = matrix.select(&fit.held_out).logits(&fit.parameters[choice]);
            for (&row, logits) in fit.held_out.iter().zip(logits.rows()) {
                let mean = logits.sum() / logits.len() as f64;
                outputs[row] =
                    output.of(logits.iter().map(|logit| (logit - mean) as f32).collect());
            }
        }
        let (calibration, loss) = layer::fit(&outputs, &targets, task.classes, &[1.0]);
        (loss, choice, calibration, outputs)
    };
    let best = (0..penalties.len()).map(calibrate).min_by(|a, b| a.0.total_cmp(&b.0));
    let (_, choice, calibration, outputs) = best.expect("a recipe has at least one penalty");

    let fold = |parameters: &Array1<f64>| task.side.inputs.fold(&task.hints.fold(parameters));
    let chosen = fits.iter().map(|fit| &fit.parameters[choice]);
    let members: Vec<Linear> = if output == StackInput::Logits {
        // The mean of linear models' logits is the logits of their mean.
        let sum =
            chosen.fold(Array1::zeros(fits[0].parameters[choice].len()), |sum, fit| sum + fit);
        vec![fold(&(sum / fits.len() as f64))]
    } else {
        chosen.map(fold).collect()
    };
    let mut out_of_fold = vec![None; all_targets.len()];
    for (&song, outputs) in task.songs.iter().zip(outputs) {
        out_of_fold[song] = Some(calibration.logits((0..).zip(outputs)));
    }
    Stacked { side: Side { members, output, calibration }, out_of_fold }
}
