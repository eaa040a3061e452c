//! The wide tier against Cranelift, bit for bit: on this processor, and for both register sizes under emulation.

use super::frame::Frame;
use super::wide::{Registers, emulate};
use super::{Kernel, Workspace};
use crate::budget::{Budget, Random};
use crate::ir::ad::Rule;
use crate::ir::lanes::simd::{Target, Tier, Width};
use crate::ir::program::{Port, Program};
use crate::ir::{func, roll};
use crate::testing::{formula, tape};
use rand::{RngExt, SeedableRng};

const LANES: usize = 32;
/// Both sides of every threshold of the inline functions, and what else is awkward.
const AWKWARD: [f64; 16] =
    [0.0, 1.0, 0.5, 2.0, 1e-310, 1e-200, 707.9, 708.0, 709.5, 720.0, 746.0, 6e6, 7e6, 1e300, f64::INFINITY, f64::NAN];

/// The numbers that were compared and were not NaN.
#[derive(Default)]
struct Tally {
    native: usize,
    emulated: usize,
}

fn kernel(program: &Program, width: Width, tier: Tier) -> Kernel {
    Kernel::new(program, LANES, Target { width, tier }, Budget::endless()).unwrap()
}

fn emulated(kernel: &Kernel, registers: Registers, workspace: &mut Workspace, active: usize) {
    let (cells, scratch, routines) = kernel.begin(workspace, active);
    for block in &kernel.blocks {
        let assembly = block.assemble(registers).unwrap();
        let numbers = block.lay_out(&assembly.numbers, registers);
        emulate(&assembly.bytes, &Frame { shared_numbers: numbers.as_ptr(), ..block.frame(cells, scratch, &routines) });
    }
}

fn compare(text: &str, program: &Program, random: &mut Random, tally: &mut Tally) {
    let reference = kernel(program, Width::Native, Tier::Cranelift);
    let mut before = reference.workspace();
    let awkward_share = [0.0, 0.05, 0.5][random.random_range(0..3)];
    for x in &mut before.numbers[..program.cells * LANES] {
        let size = if random.random_bool(awkward_share) {
            AWKWARD[random.random_range(0..AWKWARD.len())]
        } else {
            random.random_range(0.0..3.0)
        };
        *x = if random.random() { size } else { -size };
    }
    let active = if random.random() { LANES } else { random.random_range(1..LANES) };
    let mut expected = before.clone();
    reference.run(&mut expected, active);
    let agreeing = |how: &str, run: &dyn Fn(&mut Workspace)| {
        let mut got = before.clone();
        let mut count = 0;
        run(&mut got);
        for (cell, lane) in (0..program.cells).flat_map(|cell| (0..active).map(move |lane| (cell, lane))) {
            let a = got.row(cell)[lane];
            let b = expected.row(cell)[lane];
            let agree = a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan());
            assert!(agree, "{text}, {how}: {a:e} for {b:e} in {cell}");
            count += usize::from(!b.is_nan() && b != before.row(cell)[lane]);
        }
        count
    };
    for width in [Width::Native, Width::Avx2] {
        let wide = kernel(program, width, Tier::Wide);
        tally.native += agreeing("native", &|workspace| wide.run(workspace, active));
        assert!(wide.blocks.iter().all(|block| block.is_wide()), "{text}");
    }
    for registers in [Registers::Ymm, Registers::Zmm] {
        tally.emulated += agreeing("emulated", &|workspace| emulated(&reference, registers, workspace, active));
    }
}

fn compare_all(texts: impl IntoIterator<Item = String>, fewest: usize) {
    if !Width::Native.has_fma() {
        return eprintln!("this processor has no wide tier");
    }
    let mut random = Random::seed_from_u64(1);
    let mut tally = Tally::default();
    for text in texts {
        let tape = tape(&text);
        let rule = Rule::needed_by(&tape);
        for value in [roll::straight(&tape, &[(Port::Values, 1)]), roll::rolled(&tape, &[(Port::Values, 1)])] {
            compare(&text, &value.gradient(tape.inputs, true, rule), &mut random, &mut tally);
            compare(&text, &value.gradient(tape.inputs, false, rule).hessian_product(rule), &mut random, &mut tally);
        }
    }
    assert!(tally.native.min(tally.emulated) > fewest, "only {} and {} numbers", tally.native, tally.emulated);
}

#[test]
fn every_operation_agrees() {
    let calls = func::named().map(|f| format!("{}({})", f.name, if f.arity == 2 { "x, y" } else { "x" }));
    let others = [
        "x/y - x y",
        "-x y - y",
        "x ln(x)",
        "if(x < y, x, y^2)",
        "if(x <= y, 1, 2) + if(x == y, x, 3)",
        "1/(1 + exp(x))",
    ];
    let texts: Vec<String> = calls.chain(others.map(String::from)).collect();
    compare_all(texts.iter().cycle().take(4 * texts.len()).cloned(), 30_000);
}

#[test]
fn random_formulas_agree() {
    compare_all((0..150).map(|seed| formula(&mut Random::seed_from_u64(seed))), 20_000);
}

#[test]
fn indexed_variables_and_many_live_values_agree() {
    let texts = [
        "sum(sum((p[i,k] - p[j,k])^2, k = 1..3)^-3, i = 1..5, j = i+1..6)",
        "sum(i sin(x[i] x[mod(i^2, 9) + 1]) + tanh(x[i] - 1/i), i = 1..12)",
        // More columns than there are pointers, and columns that sometimes name one cell.
        "sum(exp(x[i] - x[mod(2i, 13)] x[mod(3i, 13)]) x[mod(5i, 13)] + (x[mod(7i, 13)]/x[mod(i^2, 13)]) x[mod(i^3, 13)]^2 x[12 - i], i = 0..12)",
        // Every factor is live until the gradient is done.
        "prod(cos(x[i]/i) + x[i], i = 1..50)",
        "ln(sum(x[i]^2, i = 1..40)) sum(exp(-x[i] x[41 - i]) atan(x[i]), i = 1..40)",
    ];
    compare_all(texts.repeat(3).into_iter().map(String::from), 60_000);
}

#[test]
fn a_kernel_moves_to_the_wide_tier_only_after_many_runs() {
    let tape = tape("sin(x) x^2");
    let kernel = kernel(&roll::straight(&tape, &[(Port::Values, 1)]), Width::Native, Tier::Automatic);
    let mut workspace = kernel.workspace();
    for (runs, is_wide) in [(100, false), (50_000, Width::Native.has_fma())] {
        (0..runs).for_each(|_| kernel.run(&mut workspace, LANES));
        assert_eq!(kernel.blocks[0].is_wide(), is_wide);
    }
}
