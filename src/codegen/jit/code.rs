//! Owns executable memory and calls into it. This is the only file with unsafe code.
#![allow(unsafe_code)]

use super::layout::places;
use super::lower::{Frame, lower, signature};
use super::plan::Plan;
use crate::codegen::routines;
use crate::codegen::simd::{Aligned, VECTOR, Width};
use crate::error::Error;
use crate::ir::func::Function;
use crate::ir::program::{Port, Ports, Program};
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, default_libcall_names};
use fearless_simd::Level;
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

const _: () = assert!(size_of::<usize>() == 8, "compiled code assumes 64-bit pointers");

/// The cache of recent code is emptied when its plans have this many instructions in all.
const CACHE_SIZE: usize = 50_000;
/// What a page of code counts for at the least.
const SMALLEST_ENTRY: usize = 200;
/// So many instructions take some tens of milliseconds, and are compiled however little time there is.
const ALWAYS_COMPILED: usize = 10_000;

/// Frees its memory when dropped, which a bare `JITModule` does not.
struct OwnedModule(Option<JITModule>);

impl Drop for OwnedModule {
    fn drop(&mut self) {
        // SAFETY: the one pointer into the module is `Code::entry`, which is private and goes with this value.
        self.0.take().into_iter().for_each(|module| unsafe { module.free_memory() });
    }
}

struct Code {
    entry: unsafe extern "C" fn(*const Frame),
    /// Never locked: the mutex only lets threads share a module that is not `Sync`.
    _module: Mutex<OwnedModule>,
}

fn target(width: Width) -> Result<OwnedTargetIsa, Box<dyn std::error::Error>> {
    let mut flags = settings::builder();
    // The plan is already scheduled; Cranelift's optimiser would only lengthen live ranges and compile time.
    flags.set("opt_level", "none")?;
    flags.set("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" })?;
    flags.set("enable_probestack", "true")?;
    flags.set("probestack_strategy", "inline")?;
    flags.set("unwind_info", "false")?;
    // Library calls may be out of reach of a short branch on aarch64.
    flags.set("use_colocated_libcalls", "false")?;
    Ok(cranelift_native::builder_with_options(width != Width::Baseline)?.finish(settings::Flags::new(flags))?)
}

impl Code {
    fn compile(plan: &Plan) -> Result<Self, Box<dyn std::error::Error>> {
        let isa = target(plan.width)?;
        let mut owned = OwnedModule(None);
        let module = owned.0.insert(JITModule::new(JITBuilder::with_isa(isa, default_libcall_names())));
        let mut context = module.make_context();
        context.func.signature = signature(module.isa().default_call_conv(), 1);
        let id = module.declare_anonymous_function(&context.func.signature)?;
        let mut builder_context = FunctionBuilderContext::new();
        let mut builder = FunctionBuilder::new(&mut context.func, &mut builder_context);
        lower(&mut builder, plan, call_routine);
        builder.finalize(module.target_config());
        module.define_function(id, &mut context)?;
        module.finalize_definitions()?;
        // SAFETY: the function was declared just above with one word for a parameter, in the platform's C convention.
        let entry = unsafe {
            std::mem::transmute::<*const u8, unsafe extern "C" fn(*const Frame)>(module.get_finalized_function(id))
        };
        Ok(Self { entry, _module: Mutex::new(owned) })
    }

    /// Terms of one shape, and the runs of a sweep, differ only in their tables, so they share code.
    fn cached(plan: Plan) -> Result<Arc<Self>, Error> {
        type Cache = (FxHashMap<Plan, Arc<Code>>, usize);
        static CACHE: LazyLock<Mutex<Cache>> = LazyLock::new(Mutex::default);
        let cache = || CACHE.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(code) = cache().0.get(&plan) {
            return Ok(code.clone());
        }
        let code = Self::compile(&plan).map_err(|why| Error::new(format!("could not compile the formula: {why}")));
        let (code, mut cache) = (Arc::new(code?), cache());
        cache.1 += plan.size().max(SMALLEST_ENTRY);
        if cache.1 > CACHE_SIZE {
            *cache = Cache::default();
        } else {
            cache.0.insert(plan, code.clone());
        }
        Ok(code)
    }
}

struct CallContext {
    level: Level,
    lanes: usize,
    active: usize,
}

extern "C" fn call_routine(context: *const (), function: *const (), first: *mut f64, count: usize) {
    // SAFETY: `Kernel::run` put a live `CallContext` in the frame, and `lower` embedded a `&'static Function`.
    let (context, function) = unsafe { (&*context.cast::<CallContext>(), &*function.cast::<Function>()) };
    let length = count * context.lanes;
    // SAFETY: the plan gave this call `arity * count` scratch rows, which nothing else touches until it returns.
    let rows = unsafe { std::slice::from_raw_parts_mut(first, function.arity * length) };
    let (first, second) = rows.split_at_mut(length);
    let (step, used) = if context.active == context.lanes { (length, length) } else { (context.lanes, context.active) };
    for start in (0..length).step_by(step) {
        routines::apply(context.level, function, &mut first[start..start + used], second.get(start..start + used));
    }
}

struct CompiledBlock {
    code: Arc<Code>,
    rows: usize,
    row_cells: Vec<usize>,
    row_numbers: Aligned,
    shared_numbers: Aligned,
}

fn doubled(count: usize, number: impl Fn(usize) -> f64) -> Aligned {
    let mut pairs = Aligned::zeros(2 * count);
    pairs[..2 * count].iter_mut().enumerate().for_each(|(i, slot)| *slot = number(i / 2));
    pairs
}

/// A compiled program. Threads share it, each with a [`Workspace`] of its own.
pub struct Kernel {
    blocks: Vec<CompiledBlock>,
    ports: Ports,
    sums: Vec<Range<usize>>,
    cells: usize,
    scratch: usize,
    lanes: usize,
    level: Level,
}

/// A row of lanes for each cell of a kernel.
#[derive(Clone)]
pub struct Workspace {
    pub numbers: Aligned,
    pub lanes: usize,
}

impl Workspace {
    #[inline(always)]
    pub fn row(&self, cell: usize) -> &[f64] {
        &self.numbers[cell * self.lanes..][..self.lanes]
    }

    #[inline(always)]
    pub fn row_mut(&mut self, cell: usize) -> &mut [f64] {
        &mut self.numbers[cell * self.lanes..][..self.lanes]
    }

    /// Writes `values` to one lane of the cells from `first` on.
    #[inline]
    pub fn put(&mut self, first: usize, lane: usize, values: &[f64]) {
        let (numbers, lanes) = (&mut *self.numbers, self.lanes);
        for (k, &value) in values.iter().enumerate() {
            numbers[(first + k) * lanes + lane] = value;
        }
    }

    /// Reads one lane of the cells from `first` on.
    #[inline]
    pub fn get(&self, first: usize, lane: usize, values: &mut [f64]) {
        let (numbers, lanes) = (&*self.numbers, self.lanes);
        for (k, value) in values.iter_mut().enumerate() {
            *value = numbers[(first + k) * lanes + lane];
        }
    }
}

impl Kernel {
    /// A large program is given up between two blocks, as soon as `is_over` says so.
    pub(in crate::codegen) fn new(
        program: &Program,
        lanes: usize,
        width: Width,
        is_over: &dyn Fn() -> bool,
    ) -> Result<Self, Error> {
        assert!(lanes > 0 && lanes.is_multiple_of(VECTOR));
        let alone = program.is_straight();
        let (mut blocks, mut scratch) = (Vec::new(), 0);
        let mut instructions = 0;
        for block in program.blocks.iter().filter(|block| block.rows > 0 && !block.writes.is_empty()) {
            let in_range =
                |column: &Vec<u32>| column.len() == block.rows && column.iter().all(|&c| (c as usize) < program.cells);
            assert!(block.reads.iter().chain(&block.writes).all(in_range), "a block names a cell that does not exist");
            let (places, table) = places(block, alone);
            let (plan, shared) = Plan::new(program, block, &places, table.len(), lanes, width);
            if instructions > ALWAYS_COMPILED && is_over() {
                return Err(Error::stopped("the run ended while the formula was being compiled")
                    .with_help("allow it more time"));
            }
            instructions += plan.size();
            scratch = scratch.max(plan.scratch);
            let per_row = block.numbers.len();
            blocks.push(CompiledBlock {
                code: Code::cached(plan)?,
                rows: block.rows,
                row_cells: (0..block.rows)
                    .flat_map(|row| table.iter().map(move |c| 8 * lanes * c[row] as usize))
                    .collect(),
                row_numbers: doubled(block.rows * per_row, |i| block.numbers[i % per_row][i / per_row].value),
                shared_numbers: doubled(shared.len(), |i| shared[i]),
            });
        }
        let sums = if alone { Vec::new() } else { program.sums.clone() };
        Ok(Self {
            blocks,
            ports: program.ports.clone(),
            sums,
            cells: program.cells,
            scratch,
            lanes,
            level: width.level(),
        })
    }

    /// The first cell of a named input or output.
    #[inline]
    pub fn cell(&self, port: Port) -> usize {
        self.ports.cells(port).start
    }

    /// What a port holds in one lane.
    pub fn read(&self, workspace: &Workspace, port: Port, lane: usize) -> Vec<f64> {
        self.ports.cells(port).map(|cell| workspace.row(cell)[lane]).collect()
    }

    /// Doubles in a workspace, for each lane.
    pub fn footprint(&self) -> usize {
        self.cells + self.scratch
    }

    pub fn workspace(&self) -> Workspace {
        Workspace { numbers: Aligned::zeros(self.footprint() * self.lanes), lanes: self.lanes }
    }

    /// Computes the first `active` lanes, and perhaps a few more.
    #[inline]
    pub fn run(&self, workspace: &mut Workspace, active: usize) {
        assert!(workspace.numbers.len() == self.footprint() * self.lanes && (1..=self.lanes).contains(&active));
        for sums in &self.sums {
            workspace.numbers[sums.start * self.lanes..sums.end * self.lanes].fill(0.0);
        }
        let context = CallContext { level: self.level, lanes: self.lanes, active: active.next_multiple_of(VECTOR) };
        let (cells, scratch) = workspace.numbers.split_at_mut(self.cells * self.lanes);
        for block in &self.blocks {
            let frame = Frame {
                cells: cells.as_mut_ptr(),
                scratch: scratch.as_mut_ptr(),
                row_cells: block.row_cells.as_ptr(),
                row_numbers: block.row_numbers.as_ptr().cast(),
                shared_numbers: block.shared_numbers.as_ptr().cast(),
                rows: block.rows,
                active_bytes: 8 * active,
                context: std::ptr::from_ref(&context).cast(),
            };
            // SAFETY: `block.code` keeps the code alive. It was planned for these tables and this number of lanes;
            // `new` checked that every cell in the tables exists, and the assertion above that the workspace holds
            // them all and the scratch rows. Lane loops round `active` up to at most a multiple of `VECTOR`.
            unsafe { (block.code.entry)(&frame) };
        }
    }
}
