//! Owns executable memory and calls into it. Tests aside, this is the only file with unsafe code.
#![allow(unsafe_code)]

use super::frame::Frame;
use super::lower::{lower, signature};
use super::plan::Plan;
use crate::error::Error;
use crate::ir::func::Function;
use crate::ir::lanes::routines;
use crate::ir::lanes::simd::{Aligned, VECTOR, Width};
use crate::ir::program;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{FuncId, Module, default_libcall_names};
use fearless_simd::Level;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::sync::{Arc, Mutex, PoisonError};

const _: () = assert!(size_of::<usize>() == 8, "compiled code assumes 64-bit pointers");

/// The cache of recent code is emptied when its plans have this many instructions in all.
const CACHE_SIZE: usize = 50_000;
/// What a page of code counts for at the least.
const SMALLEST_ENTRY: usize = 200;

/// Recent code, and its size. Nothing waits for this lock: a process that forks while another thread holds it leaves it
/// locked for good in the child.
static CACHE: Mutex<(Codes, usize)> = Mutex::new((FxHashMap::with_hasher(FxBuildHasher), 0));

type Codes = FxHashMap<Arc<Plan>, Arc<Code>>;
type Failure = Box<dyn std::error::Error>;

/// One function in executable memory, which is freed when this is dropped. A bare `JITModule` would leak it.
struct Executable {
    address: usize,
    /// Never locked: the mutex only lets threads share a module that is not `Sync`.
    module: Mutex<Option<JITModule>>,
}

impl Drop for Executable {
    fn drop(&mut self) {
        let module = self.module.get_mut().unwrap_or_else(PoisonError::into_inner).take();
        // SAFETY: the one pointer into the module is `address`, which is private and goes with this value.
        module.into_iter().for_each(|module| unsafe { module.free_memory() });
    }
}

impl Executable {
    fn new(width: Width, define: impl FnOnce(&mut JITModule, FuncId) -> Result<(), Failure>) -> Result<Self, Failure> {
        let builder = JITBuilder::with_isa(target(width)?, default_libcall_names());
        let mut executable = Self { address: 0, module: Mutex::new(None) };
        let module =
            executable.module.get_mut().unwrap_or_else(PoisonError::into_inner).insert(JITModule::new(builder));
        let id = module.declare_anonymous_function(&signature(module.isa().default_call_conv(), 1))?;
        define(module, id)?;
        module.finalize_definitions()?;
        executable.address = module.get_finalized_function(id) as usize;
        Ok(executable)
    }
}

fn target(width: Width) -> Result<OwnedTargetIsa, Failure> {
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

/// A plan, and its machine code in each tier.
struct Code {
    plan: Arc<Plan>,
    cranelift: Executable,
    #[cfg(target_arch = "x86_64")]
    wide: std::sync::OnceLock<Option<wide_tier::Code>>,
}

impl Code {
    fn compile(plan: Plan) -> Result<Self, Failure> {
        let cranelift = Executable::new(plan.width, |module, id| {
            let mut context = module.make_context();
            context.func.signature = signature(module.isa().default_call_conv(), 1);
            let mut builder_context = FunctionBuilderContext::new();
            let mut builder = FunctionBuilder::new(&mut context.func, &mut builder_context);
            lower(&mut builder, &plan, call_routine);
            builder.finalize(module.target_config());
            Ok(module.define_function(id, &mut context)?)
        })?;
        Ok(Self {
            plan: Arc::new(plan),
            cranelift,
            #[cfg(target_arch = "x86_64")]
            wide: Default::default(),
        })
    }

    /// Terms of one shape, and the runs of a sweep, differ only in their tables, so they share code.
    fn cached(plan: Plan) -> Result<Arc<Self>, Error> {
        if let Some(code) = CACHE.try_lock().ok().and_then(|cache| cache.0.get(&plan).cloned()) {
            return Ok(code);
        }
        let code = Self::compile(plan).map_err(|why| Error::new(format!("could not compile the formula: {why}")));
        let code = Arc::new(code?);
        let Ok(mut cache) = CACHE.try_lock() else { return Ok(code) };
        cache.1 += code.plan.size().max(SMALLEST_ENTRY);
        if cache.1 > CACHE_SIZE {
            *cache = Default::default();
        } else {
            cache.0.insert(code.plan.clone(), code.clone());
        }
        Ok(code)
    }
}

/// What a call of a function from compiled code needs to know.
pub struct Routines {
    pub level: Level,
    pub lanes: usize,
    pub active: usize,
}

extern "C" fn call_routine(context: *const (), function: *const (), first: *mut f64, count: usize) {
    // SAFETY: `Block::frame` put a live `Routines` in the frame, and the code embeds a `&'static Function`.
    let (context, function) = unsafe { (&*context.cast::<Routines>(), &*function.cast::<Function>()) };
    let length = count * context.lanes;
    // SAFETY: the plan gave this call `arity * count` scratch rows, which nothing else touches until it returns.
    let rows = unsafe { std::slice::from_raw_parts_mut(first, function.arity * length) };
    let (first, second) = rows.split_at_mut(length);
    let active = context.active.next_multiple_of(VECTOR);
    let (step, used) = if active == context.lanes { (length, length) } else { (context.lanes, active) };
    for start in (0..length).step_by(step) {
        routines::apply(context.level, function, &mut first[start..start + used], second.get(start..start + used));
    }
}

/// A block's code with its tables.
pub struct Block {
    code: Arc<Code>,
    rows: usize,
    /// The cells that its tables may name.
    cells: usize,
    row_cells: Vec<usize>,
    row_numbers: Aligned,
    shared_numbers: Aligned,
    /// The numbers as the wide tier reads them, once this block has moved to it.
    #[cfg(target_arch = "x86_64")]
    wide_numbers: std::sync::OnceLock<Aligned>,
}

/// Each number so many times over.
fn repeated(times: usize, count: usize, number: impl Fn(usize) -> f64) -> Aligned {
    let mut table = Aligned::zeros(times * count);
    table[..times * count].iter_mut().enumerate().for_each(|(i, slot)| *slot = number(i / times));
    table
}

impl Block {
    /// `table` and `shared` are those that `plan` was made for, and the block names only cells below `cells`.
    pub fn new(
        plan: Plan,
        block: &program::Block,
        table: &[&[u32]],
        shared: Vec<f64>,
        cells: usize,
    ) -> Result<Self, Error> {
        let lanes = plan.lanes;
        let per_row = block.numbers.len();
        assert!(lanes > 0 && lanes.is_multiple_of(VECTOR));
        Ok(Self {
            code: Code::cached(plan)?,
            rows: block.rows,
            cells,
            row_cells: (0..block.rows).flat_map(|row| table.iter().map(move |c| 8 * lanes * c[row] as usize)).collect(),
            row_numbers: repeated(2, block.rows * per_row, |i| block.numbers[i % per_row].values[i / per_row]),
            shared_numbers: repeated(2, shared.len(), |i| shared[i]),
            #[cfg(target_arch = "x86_64")]
            wide_numbers: Default::default(),
        })
    }

    #[inline(always)]
    pub fn frame(&self, cells: &mut [f64], scratch: &mut [f64], routines: &Routines) -> Frame {
        let plan = &self.code.plan;
        assert!(cells.len() == self.cells * plan.lanes && scratch.len() >= plan.scratch * plan.lanes);
        assert!(routines.lanes == plan.lanes && (1..=plan.lanes).contains(&routines.active));
        Frame {
            cells: cells.as_mut_ptr(),
            scratch: scratch.as_mut_ptr(),
            row_cells: self.row_cells.as_ptr(),
            row_numbers: self.row_numbers.as_ptr().cast(),
            shared_numbers: self.shared_numbers.as_ptr(),
            rows: self.rows,
            active_bytes: 8 * routines.active,
            context: std::ptr::from_ref(routines).cast(),
        }
    }

    #[inline(always)]
    pub fn run(&self, cells: &mut [f64], scratch: &mut [f64], routines: &Routines) {
        let frame = self.frame(cells, scratch, routines);
        #[cfg(target_arch = "x86_64")]
        if let Some(numbers) = self.wide_numbers.get()
            && let Some(Some(wide)) = self.code.wide.get()
        {
            // SAFETY: as below, and `widen` laid the numbers out for this code.
            return unsafe { wide.run(&Frame { shared_numbers: numbers.as_ptr(), ..frame }) };
        }
        // SAFETY: `self.code` keeps alive a function of one word in the platform's C convention. It was planned for
        // these tables, and `frame` checked that the workspace holds all their cells and the scratch rows. Lane loops
        // round `active` up to at most a multiple of `VECTOR`.
        unsafe { std::mem::transmute::<usize, unsafe extern "C" fn(*const Frame)>(self.code.cranelift.address)(&frame) }
    }

    /// Other processors have no second tier.
    #[cfg(not(target_arch = "x86_64"))]
    pub fn widen(&self) {}
}

#[cfg(target_arch = "x86_64")]
mod wide_tier {
    use super::super::wide::{self, Assembly, Callbacks, Number, Registers};
    use super::*;

    const CODE_ALIGNMENT: u64 = 64;

    pub struct Code {
        executable: Executable,
        numbers: Vec<Number>,
        registers: Registers,
    }

    // Wide code uses one calling convention on every operating system.
    extern "sysv64" fn on_rows(context: *const (), function: *const (), first: *mut f64, count: usize) {
        call_routine(context, function, first, count);
    }

    extern "sysv64" fn on_vector(context: *const (), function: *const (), first: *mut f64, _: usize) {
        // SAFETY: as in `call_routine`; and `first` is a vector on the caller's stack, which is set aside for this.
        let (context, function, vector) = unsafe {
            (&*context.cast::<Routines>(), &*function.cast::<Function>(), &mut *first.cast::<[f64; VECTOR]>())
        };
        routines::apply(context.level, function, vector, None);
    }

    impl Code {
        /// # Safety
        /// The frame must be one of a block that has this code's plan, with the numbers that this code lists.
        #[inline(always)]
        pub unsafe fn run(&self, frame: &Frame) {
            // SAFETY: `wide::assemble` writes a function of this type, for registers that this processor has.
            unsafe {
                std::mem::transmute::<usize, unsafe extern "sysv64" fn(*const Frame)>(self.executable.address)(frame)
            }
        }
    }

    impl Block {
        pub fn assemble(&self, registers: Registers) -> Option<Assembly> {
            wide::assemble(&self.code.plan, registers, Callbacks { on_rows, on_vector })
        }

        pub fn lay_out(&self, numbers: &[Number], registers: Registers) -> Aligned {
            repeated(registers.lanes(), numbers.len(), |k| match numbers[k] {
                Number::Shared(k) => self.shared_numbers[2 * k],
                Number::Bits(bits) => f64::from_bits(bits),
            })
        }

        /// Moves to the wide tier, unless the processor lacks it or the block is too large for it.
        pub fn widen(&self) {
            let compile = || {
                let registers = Registers::of(self.code.plan.width)?;
                let Assembly { bytes, numbers } = self.assemble(registers)?;
                let define =
                    |module: &mut JITModule, id| Ok(module.define_function_bytes(id, CODE_ALIGNMENT, &bytes, &[])?);
                Some(Code { executable: Executable::new(self.code.plan.width, define).ok()?, numbers, registers })
            };
            if let Some(code) = self.code.wide.get_or_init(compile) {
                self.wide_numbers.get_or_init(|| self.lay_out(&code.numbers, code.registers));
            }
        }

        #[cfg(test)]
        pub fn is_wide(&self) -> bool {
            self.wide_numbers.get().is_some()
        }
    }
}

#[test]
fn code_is_compiled_while_the_cache_is_locked() {
    let _held = CACHE.lock();
    assert_eq!(crate::testing::nlp("x^4 - 3x^2").found(vec![2.0]).value, 4.0);
}
