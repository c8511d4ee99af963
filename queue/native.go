package queue

import (
	"github.com/sluice/sluice/internal/driver"
	"github.com/sluice/sluice/internal/port"
)

// NativeTask hands an OpenCL queue to another library. The task is called when
// the command's dependencies are enqueued and its accessors' data is on the
// device. It enqueues work on [Native.Queue] and returns; the command is complete
// when that work is. An error or a panic fails the command.
//
// The device's other commands wait while the task runs, so it must not wait for
// them. It must not release the handles, or use them after it returns.
func (h *Handler) NativeTask(task func(Native) error) {
	h.native(task, driver.OpenCLC, "a native task needs an OpenCL device, not %s; for a CUDA device there is CUDATask")
}

// CUDATask is [Handler.NativeTask] for a CUDA device, whose stream it hands to a library such as cuBLAS.
// The task is called on a thread whose current context is the device's primary one.
func (h *Handler) CUDATask(task func(Native) error) {
	h.native(task, driver.PTX, `a CUDA task needs a device from device.Find("cuda"), which this %s is not`)
}

func (h *Handler) native(task func(Native) error, dialect driver.Dialect, refusal string) {
	c := h.begin(port.OpNative, task == nil)
	if c == nil {
		return
	}
	if info := c.Target.Info; info.RunsGo || info.Dialect != dialect {
		c.Fail(port.Unsupportedf(refusal, info.Name))
		return
	}
	c.More().NativeTask = func(n port.Native) error { return n.Within(func() error { return task(Native(n)) }) }
}

// Native holds the handles of a native task or a CUDA task. Its accessors' Native
// methods give the memory.
type Native port.Native

// Context returns the cl_context, or the CUcontext.
func (n Native) Context() uintptr {
	context, _, _ := port.Native(n).Handles()
	return context
}

// Device returns the cl_device_id, or the CUdevice.
func (n Native) Device() uintptr {
	_, device, _ := port.Native(n).Handles()
	return device
}

// Queue returns the cl_command_queue, which is in order, or the CUstream.
func (n Native) Queue() uintptr {
	_, _, queue := port.Native(n).Handles()
	return queue
}
