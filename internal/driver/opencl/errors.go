package opencl

import (
	"errors"
	"fmt"

	"github.com/sluice/sluice/internal/driver"
)

// A status is the result of a call.
type status int32

const (
	success                    status = 0
	deviceNotFound             status = -1
	deviceNotAvailable         status = -2
	compilerNotAvailable       status = -3
	memObjectAllocationFailure status = -4
	outOfResources             status = -5
	outOfHostMemory            status = -6
	memCopyOverlap             status = -8
	buildProgramFailure        status = -11
	errorForEventsInWaitList   status = -14
	invalidValue               status = -30
	invalidCommandQueue        status = -36
	platformNotFound           status = -1001
	illegalAccess              status = -9999 // NVIDIA's own
)

func (s status) String() string {
	if name, ok := statusNames[s]; ok {
		return name
	}
	return fmt.Sprintf("OpenCL error %d", int32(s))
}

// A callError is the failure of one call.
type callError struct {
	call string
	code status
}

func (e *callError) Error() string {
	text := e.call + ": " + e.code.String()
	if class := e.Unwrap(); class != nil {
		return class.Error() + ": " + text
	}
	return text
}

// Unwrap returns the error of package driver that the status stands for, if any.
func (e *callError) Unwrap() error {
	if e.code == illegalAccess && e.call == "clBuildProgram" { // NVIDIA's assembler refused the program
		return driver.ErrBuild
	}
	switch e.code {
	case memObjectAllocationFailure, outOfResources, outOfHostMemory:
		return driver.ErrOutOfMemory
	case deviceNotAvailable, errorForEventsInWaitList, invalidCommandQueue, illegalAccess:
		// The queue is ours and valid, unless a fault has destroyed it.
		return driver.ErrLost
	case buildProgramFailure, compilerNotAvailable:
		return driver.ErrBuild
	}
	return nil
}

// statusOf returns the status behind err, or success if there is none.
func statusOf(err error) status {
	if e, ok := errors.AsType[*callError](err); ok {
		return e.code
	}
	return success
}

// lost turns the failure of a wait into driver.ErrLost. Work may have run in
// part by then, so even a lack of memory is no reason to try again.
func lost(err error) error {
	if e, ok := errors.AsType[*callError](err); ok {
		return fmt.Errorf("%w: %s: %v", driver.ErrLost, e.call, e.code)
	}
	return err
}

var statusNames = map[status]string{
	-1:    "CL_DEVICE_NOT_FOUND",
	-2:    "CL_DEVICE_NOT_AVAILABLE",
	-3:    "CL_COMPILER_NOT_AVAILABLE",
	-4:    "CL_MEM_OBJECT_ALLOCATION_FAILURE",
	-5:    "CL_OUT_OF_RESOURCES",
	-6:    "CL_OUT_OF_HOST_MEMORY",
	-7:    "CL_PROFILING_INFO_NOT_AVAILABLE",
	-8:    "CL_MEM_COPY_OVERLAP",
	-9:    "CL_IMAGE_FORMAT_MISMATCH",
	-10:   "CL_IMAGE_FORMAT_NOT_SUPPORTED",
	-11:   "CL_BUILD_PROGRAM_FAILURE",
	-12:   "CL_MAP_FAILURE",
	-13:   "CL_MISALIGNED_SUB_BUFFER_OFFSET",
	-14:   "CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST",
	-15:   "CL_COMPILE_PROGRAM_FAILURE",
	-16:   "CL_LINKER_NOT_AVAILABLE",
	-17:   "CL_LINK_PROGRAM_FAILURE",
	-18:   "CL_DEVICE_PARTITION_FAILED",
	-19:   "CL_KERNEL_ARG_INFO_NOT_AVAILABLE",
	-30:   "CL_INVALID_VALUE",
	-31:   "CL_INVALID_DEVICE_TYPE",
	-32:   "CL_INVALID_PLATFORM",
	-33:   "CL_INVALID_DEVICE",
	-34:   "CL_INVALID_CONTEXT",
	-35:   "CL_INVALID_QUEUE_PROPERTIES",
	-36:   "CL_INVALID_COMMAND_QUEUE",
	-37:   "CL_INVALID_HOST_PTR",
	-38:   "CL_INVALID_MEM_OBJECT",
	-39:   "CL_INVALID_IMAGE_FORMAT_DESCRIPTOR",
	-40:   "CL_INVALID_IMAGE_SIZE",
	-41:   "CL_INVALID_SAMPLER",
	-42:   "CL_INVALID_BINARY",
	-43:   "CL_INVALID_BUILD_OPTIONS",
	-44:   "CL_INVALID_PROGRAM",
	-45:   "CL_INVALID_PROGRAM_EXECUTABLE",
	-46:   "CL_INVALID_KERNEL_NAME",
	-47:   "CL_INVALID_KERNEL_DEFINITION",
	-48:   "CL_INVALID_KERNEL",
	-49:   "CL_INVALID_ARG_INDEX",
	-50:   "CL_INVALID_ARG_VALUE",
	-51:   "CL_INVALID_ARG_SIZE",
	-52:   "CL_INVALID_KERNEL_ARGS",
	-53:   "CL_INVALID_WORK_DIMENSION",
	-54:   "CL_INVALID_WORK_GROUP_SIZE",
	-55:   "CL_INVALID_WORK_ITEM_SIZE",
	-56:   "CL_INVALID_GLOBAL_OFFSET",
	-57:   "CL_INVALID_EVENT_WAIT_LIST",
	-58:   "CL_INVALID_EVENT",
	-59:   "CL_INVALID_OPERATION",
	-60:   "CL_INVALID_GL_OBJECT",
	-61:   "CL_INVALID_BUFFER_SIZE",
	-62:   "CL_INVALID_MIP_LEVEL",
	-63:   "CL_INVALID_GLOBAL_WORK_SIZE",
	-64:   "CL_INVALID_PROPERTY",
	-65:   "CL_INVALID_IMAGE_DESCRIPTOR",
	-66:   "CL_INVALID_COMPILER_OPTIONS",
	-67:   "CL_INVALID_LINKER_OPTIONS",
	-68:   "CL_INVALID_DEVICE_PARTITION_COUNT",
	-1001: "CL_PLATFORM_NOT_FOUND_KHR",
	-9999: "illegal read or write (-9999)",
}
