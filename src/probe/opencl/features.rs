//! Runs one feature test by its method, and compares its output with the host's answers.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::fd::AsFd;
use std::ptr::{null, null_mut};

use cl3::{command_queue, memory};
use libloading::os::unix::Library;
use opencl3::device::Device;
use opencl3::error_codes::{
    CL_INVALID_WORK_GROUP_SIZE, CL_MEM_OBJECT_ALLOCATION_FAILURE, DLOPEN_FUNCTION_NOT_AVAILABLE,
};
use opencl3::types::{
    CL_BLOCKING, cl_buffer_region, cl_context, cl_image_format, cl_kernel, cl_mem, cl_program,
};

use super::programs::Compiler;
use super::{Bench, Enter, Handle, failed, spir_v};
use crate::facts::{Ending, Failure, Stage};
use crate::tables::feature_tests::{
    Answer, FeatureTest, GROUP, IMAGE_SIDE, ITEMS, Method, input_word,
};

/// Room for eight doubles from each item.
const OUTPUT_BYTES: usize = ITEMS * 64;
/// The large buffer is written and read in pieces, so that the host needs no copy of it.
const PIECE_BYTES: usize = 1 << 20;

/// The call of OpenCL 1.1, which later drivers keep, and which cl3 lacks.
type CreateImage2d = unsafe extern "C" fn(
    cl_context,
    u64,
    *const cl_image_format,
    usize,
    usize,
    usize,
    *const u8,
    *mut i32,
) -> cl_mem;
type Output = Result<Vec<u8>, Failure>;

struct Launch<'a> {
    bench: &'a Bench,
    test: &'a FeatureTest,
    kernel: cl_kernel,
    input: Vec<u8>,
}

impl Bench {
    pub fn run(
        &mut self,
        handle: &Handle,
        test: &FeatureTest,
        large_bytes: usize,
        enter: Enter,
    ) -> Result<(), Failure> {
        let program = self.program(handle, test, enter)?;
        let kernel = cl3::kernel::create_kernel(program, c"test")
            .map_err(failed(Stage::Build, "clCreateKernel"))?;
        let largest_group = || {
            cl3::kernel::get_kernel_work_group_info(
                kernel,
                handle.device,
                cl3::kernel::CL_KERNEL_WORK_GROUP_SIZE,
            )
            .map(usize::from)
        };
        if test.in_groups && largest_group().is_ok_and(|items| items < GROUP) {
            return Err(failed(Stage::Build, "clGetKernelWorkGroupInfo")(
                CL_INVALID_WORK_GROUP_SIZE,
            ));
        }
        enter(Stage::Launch);
        let input: Vec<u32> = (0..ITEMS).map(input_word).collect();
        let launch = Launch {
            bench: self,
            test,
            kernel,
            input: input.iter().flat_map(|word| word.to_ne_bytes()).collect(),
        };
        let output = match test.method {
            Method::Images => launch.with_images(),
            Method::Printf => launch.printed(),
            Method::Mapping => launch.with_mapping(),
            Method::SubBuffers => launch.with_sub_buffers(Device::new(handle.device)),
            Method::Svm => launch.with_svm(),
            Method::LargeBuffer => launch.with_large_buffer(large_bytes),
            _ => launch.on(self.buffer(&launch.input)?),
        };
        compare(&(test.expected)(&input), &output?)
    }

    fn program(
        &mut self,
        handle: &Handle,
        test: &FeatureTest,
        enter: Enter,
    ) -> Result<cl_program, Failure> {
        let compiler = Compiler {
            handle,
            context: self.context,
            enter,
        };
        let mut from_source = |options: &str| {
            let program = match self.programs.get(test.source) {
                Some(program) => *program,
                None => compiler.build_source(test.source, options)?,
            };
            self.programs.insert(test.source, program);
            Ok(program)
        };
        match test.method {
            Method::SpirV => compiler.build_spir_v(
                &spir_v::module(Device::new(handle.device).address_bits().unwrap_or(64)),
                "",
            ),
            Method::Linking => compiler.compile_and_link(test.source),
            Method::Binary => compiler.load_again(from_source("")?),
            Method::NewestLanguage => from_source(
                &handle
                    .info
                    .claims()
                    .opencl_c
                    .last()
                    .map(|version| format!("-cl-std=CL{version}"))
                    .unwrap_or_default(),
            ),
            _ => from_source(""),
        }
    }
}

fn compare(answers: &[Answer], mut output: &[u8]) -> Result<(), Failure> {
    let mut differences = answers
        .iter()
        .filter_map(|answer| Some((answer.what, answer.difference(&mut output)?)));
    let Some((what, (got, right))) = differences.next() else {
        return Ok(());
    };
    Err(wrong(
        1 + differences.count(),
        answers.len(),
        format!("{what} gives {got}, and not {right}"),
    ))
}

fn wrong(wrong: usize, of: usize, example: String) -> Failure {
    Failure::new(Stage::Read, Ending::WrongResult { wrong, of, example })
}

impl Launch<'_> {
    fn go(&self, arguments: [cl_mem; 2]) -> Result<(), Failure> {
        self.bench.launch(self.test, self.kernel, arguments)
    }

    fn on(&self, input: cl_mem) -> Output {
        let output = self.bench.buffer(&[0; OUTPUT_BYTES])?;
        self.go([input, output])?;
        self.bench.read(output, 0, OUTPUT_BYTES)
    }

    /// Every device with images must have both of these formats.
    fn with_images(&self) -> Output {
        let image = |flags, channel_type, content: *const u8| {
            let format = cl_image_format {
                image_channel_order: memory::CL_RGBA,
                image_channel_data_type: channel_type,
            };
            let mut status = DLOPEN_FUNCTION_NOT_AVAILABLE;
            // SAFETY: the function has this type in the specification, and `content` is null or has four bytes for each pixel.
            let image = unsafe {
                let create = Library::this().get::<CreateImage2d>("clCreateImage2D");
                create.map_or(null_mut(), |create| {
                    create(
                        self.bench.context,
                        flags,
                        &format,
                        IMAGE_SIDE,
                        IMAGE_SIDE,
                        0,
                        content,
                        &mut status,
                    )
                })
            };
            if status == 0 {
                Ok(image)
            } else {
                Err(failed(Stage::Launch, "clCreateImage2D")(status))
            }
        };
        let input = image(
            memory::CL_MEM_READ_ONLY | memory::CL_MEM_COPY_HOST_PTR,
            memory::CL_UNORM_INT8,
            self.input.as_ptr(),
        )?;
        let output = image(memory::CL_MEM_WRITE_ONLY, memory::CL_UNSIGNED_INT32, null())?;
        self.go([input, output])?;
        let (mut pixels, origin, region) =
            (vec![0; ITEMS * 16], [0; 3], [IMAGE_SIDE, IMAGE_SIDE, 1]);
        // SAFETY: the read blocks, and `pixels` has sixteen bytes for each pixel.
        unsafe {
            command_queue::enqueue_read_image(
                self.bench.queue,
                output,
                CL_BLOCKING,
                origin.as_ptr(),
                region.as_ptr(),
                0,
                0,
                pixels.as_mut_ptr().cast(),
                0,
                null(),
            )
        }
        .map_err(failed(Stage::Read, "clEnqueueReadImage"))?;
        Ok(pixels)
    }

    /// What the driver writes to standard output during the launch.
    fn printed(&self) -> Output {
        let capture = || -> io::Result<Output> {
            let mut file = File::from(rustix::fs::memfd_create(
                "printf",
                rustix::fs::MemfdFlags::CLOEXEC,
            )?);
            let original = io::stdout().as_fd().try_clone_to_owned()?;
            rustix::stdio::dup2_stdout(&file)?;
            let result = self
                .bench
                .buffer(&self.input)
                .and_then(|input| self.on(input));
            // SAFETY: with no stream named, it flushes all of C's, as the end of a program would.
            unsafe { libc::fflush(null_mut()) };
            rustix::stdio::dup2_stdout(original)?;
            let mut text = Vec::new();
            file.rewind()?;
            file.take(PIECE_BYTES as u64).read_to_end(&mut text)?;
            Ok(result.map(|_| text))
        };
        capture().map_err(|error| Failure::message(Stage::Read, error.to_string()))?
    }

    fn with_mapping(&self) -> Output {
        let (queue, bytes) = (self.bench.queue, self.input.len());
        let mapped = |buffer, flags, work: &mut dyn FnMut(&mut [u8])| {
            let mut start = null_mut();
            // SAFETY: the map blocks, and its `bytes` bytes are used only until the unmap.
            unsafe {
                command_queue::enqueue_map_buffer(
                    queue,
                    buffer,
                    CL_BLOCKING,
                    flags,
                    0,
                    bytes,
                    &mut start,
                    0,
                    null(),
                )
                .map_err(failed(Stage::Launch, "clEnqueueMapBuffer"))?;
                work(std::slice::from_raw_parts_mut(start.cast(), bytes));
                command_queue::enqueue_unmap_mem_object(queue, buffer, start, 0, null())
                    .map_err(failed(Stage::Launch, "clEnqueueUnmapMemObject"))
            }
        };
        let (input, output, mut result) = (
            self.bench.empty_buffer(bytes)?,
            self.bench.empty_buffer(bytes)?,
            Vec::new(),
        );
        mapped(input, memory::CL_MAP_WRITE, &mut |memory| {
            memory.copy_from_slice(&self.input)
        })?;
        self.go([input, output])?;
        mapped(output, memory::CL_MAP_READ, &mut |memory| {
            result = memory.to_vec()
        })?;
        Ok(result)
    }

    /// The host writes and reads the parents, and the kernel sees only a part of each.
    fn with_sub_buffers(&self, device: Device) -> Output {
        let alignment = device.mem_base_addr_align().unwrap_or(0) as usize / 8;
        let region = cl_buffer_region {
            origin: alignment.clamp(4096, PIECE_BYTES),
            size: self.input.len(),
        };
        let part = |parent| {
            // SAFETY: this type of sub-buffer takes a region.
            unsafe {
                memory::create_sub_buffer(
                    parent,
                    memory::CL_MEM_READ_WRITE,
                    memory::CL_BUFFER_CREATE_TYPE_REGION,
                    (&raw const region).cast(),
                )
            }
            .map_err(failed(Stage::Launch, "clCreateSubBuffer"))
        };
        let input = self
            .bench
            .buffer(&[&vec![0; region.origin], &self.input[..]].concat())?;
        let output = self.bench.buffer(&vec![0; region.origin + region.size])?;
        self.go([part(input)?, part(output)?])?;
        self.bench.read(output, region.origin, region.size)
    }

    /// Coarse-grained, which every device with shared virtual memory has.
    fn with_svm(&self) -> Output {
        let (Bench { context, queue, .. }, bytes) = (self.bench, self.input.len());
        // SAFETY: both allocations have `bytes` bytes, and the host uses each only while it is mapped.
        unsafe {
            let allocate = || {
                memory::svm_alloc(*context, memory::CL_MEM_READ_WRITE, bytes, 0)
                    .map_err(failed(Stage::Launch, "clSVMAlloc"))
            };
            let map = |start, flags| {
                command_queue::enqueue_svm_map(*queue, CL_BLOCKING, flags, start, bytes, 0, null())
                    .map_err(failed(Stage::Launch, "clEnqueueSVMMap"))
            };
            let (input, output) = (allocate()?, allocate()?);
            map(input, memory::CL_MAP_WRITE)?;
            input.cast::<u8>().copy_from(self.input.as_ptr(), bytes);
            command_queue::enqueue_svm_unmap(*queue, input, 0, null())
                .map_err(failed(Stage::Launch, "clEnqueueSVMUnmap"))?;
            self.go([input, output])?;
            map(output, memory::CL_MAP_READ)?;
            Ok(std::slice::from_raw_parts(output.cast(), bytes).to_vec())
        }
    }

    /// The pattern starts with the usual input. A kernel reads that between the write and the read,
    /// since some drivers move a buffer to the device only for a kernel.
    fn with_large_buffer(&self, bytes: usize) -> Output {
        let first: Vec<u8> = (0..PIECE_BYTES / 4)
            .flat_map(|position| input_word(position).to_ne_bytes())
            .collect();
        // Each piece starts at another word of the pattern, so that one in the wrong place shows.
        let piece = |number: usize| [&first[number * 4..], &first[..number * 4]].concat();
        let pieces = (bytes / PIECE_BYTES).max(1);
        // Drivers allocate late, and have three statuses for a lack of memory. Once the kernel is launched,
        // CL_OUT_OF_RESOURCES is how they report its faults, and so stays a failure.
        let as_lack = |failure: Failure| match &failure.ending {
            Ending::Status {
                code: -6..=-4,
                call,
            } => failed(Stage::Launch, call)(CL_MEM_OBJECT_ALLOCATION_FAILURE),
            _ => failure,
        };
        let buffer = self
            .bench
            .empty_buffer(pieces * PIECE_BYTES)
            .map_err(as_lack)?;
        for number in 0..pieces {
            self.bench
                .write(buffer, number * PIECE_BYTES, &piece(number))
                .map_err(as_lack)?;
        }
        let output = self.on(buffer)?;
        let mut damaged = Vec::new();
        for number in 0..pieces {
            if self.bench.read(buffer, number * PIECE_BYTES, PIECE_BYTES)? != piece(number) {
                damaged.push(number);
            }
        }
        // SAFETY: it is released once, and not used again.
        let _ = unsafe { memory::release_mem_object(buffer) };
        match damaged.first() {
            Some(first) => Err(wrong(
                damaged.len(),
                pieces,
                format!(
                    "{} of its {pieces} MiB come back changed, from {first} MiB on",
                    damaged.len()
                ),
            )),
            None => Ok(output),
        }
    }
}
