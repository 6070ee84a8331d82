//! Accuracy, size and speed against the number of subspaces.

use anyhow::Result;
use crosspose::Method;
use crosspose_benches::Matching;

use super::scface::{Scface, grid_blocks};
use super::{if_present, label};
use crate::machine::best_time;
use crate::reproduce::document::Section;
use crate::reproduce::grid::{BLANK, Grid, Unit};
use crate::reproduce::sources::Sources;
use crate::reproduce::trial::Trial;

const SUBSPACES: [usize; 5] = [2, 4, 6, 8, 16];
const AXIS: &str = "number of subspaces";

/// Fig. 2 a, for a trial with `poses` training poses and SIFT on a grid.
pub fn accuracy(title: &str, trial: &Option<Trial<'_>>, poses: usize) -> Result<Grid> {
    let intermediates = [0, 1, 2, 4, 6];
    let mut grid =
        Grid::new(title, "Subspaces", intermediates.map(|between| poses + (poses - 1) * between)).drawn_over(AXIS);
    for method in [Method::Dpfd, Method::Adpr] {
        let measure = |trial: &Trial<'_>| {
            intermediates
                .iter()
                .map(|&between| {
                    let mut settings = grid_blocks();
                    settings.adpr.intermediates = between;
                    settings.dpfd.intermediates = between;
                    trial.rank1(method, &settings)
                })
                .collect()
        };
        grid.push(label(method), &if_present(trial, measure)?, &[]);
    }
    Ok(grid)
}

pub fn figure2(sources: &Sources, section: &mut Section) -> Result<()> {
    section.note(
        "Part a is Table 2's protocol with one camera; the paper gives it only as a curve. Parts b and c need no data: \
         they are on seeded random features of 15 x 128 values, and c is one probe against 80 gallery rows. The \
         paper's times are from its own code and machine. `cargo bench -- matching` goes on to 64 subspaces.",
    );
    section.note(
        "Our unfolded ADPR is shorter than the paper's because it drops the directions that clipping sets to zero. \
         \"Compact\" DPFD gives the explicit descriptor's distances from each set's basis.",
    );
    let set = Scface::load(sources, section)?;
    section.grids.push(accuracy("a. Rank-1 (%) on SCface", &set.as_ref().map(Scface::one_camera).transpose()?, 2)?);

    let mut measured = [(); 4].map(|()| ("", Vec::new(), Vec::new()));
    for subspaces in SUBSPACES {
        for (case, (name, sizes, times)) in Matching::descriptors(subspaces)?.iter().zip(&mut measured) {
            *name = case.name;
            sizes.push(case.width() as f64);
            times.push(1e6 * best_time(0.1, || case.run()));
        }
    }
    let grid = |title, unit| Grid { unit, ..Grid::new(title, "Subspaces", SUBSPACES).drawn_over(AXIS) };
    let mut sizes = grid("b. Values in a descriptor", Unit::Count);
    let mut times = grid("c. Microseconds to match", Unit::Microseconds);
    let at_six = |value| SUBSPACES.map(|subspaces| if subspaces == 6 { value } else { BLANK });
    for ((name, size, time), paper) in
        measured.iter().zip([[371_520.0, 15e6], [BLANK; 2], [11_520.0, 0.54e6], [BLANK; 2]])
    {
        sizes.push(name, size, &at_six(paper[0]));
        times.push(name, time, &at_six(paper[1]));
    }
    section.grids.extend([sizes, times]);
    Ok(())
}
