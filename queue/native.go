package queue

import "github.com/sluice/sluice/internal/port"

// NativeTask hands an OpenCL queue to another library. The task is called when
// the command's dependencies are enqueued and its accessors' data is on the
// device. It enqueues work on [Native.Queue] and returns; the command is complete
// when that work is. An error or a panic fails the command.
//
// The device's other commands wait while the task runs, so it must not wait for
// them. It must not release the handles, or use them after it returns.
func (h *Handler) NativeTask(task func(Native) error) {
	c := h.begin(port.OpNative, task == nil)
	if c == nil {
		return
	}
	if info := c.Target.Info; info.RunsGo {
		c.Fail(port.Unsupportedf("a native task needs an OpenCL device, not %s", info.Name))
		return
	}
	c.More().NativeTask = func(n port.Native) error { return task(Native(n)) }
}

// Native holds the OpenCL handles of a native task. Its accessors' Native
// methods give the memory.
type Native port.Native

// Context returns the cl_context.
func (n Native) Context() uintptr {
	context, _, _ := port.Native(n).Handles()
	return context
}

// Device returns the cl_device_id.
func (n Native) Device() uintptr {
	_, device, _ := port.Native(n).Handles()
	return device
}

// Queue returns the cl_command_queue, which is in order.
func (n Native) Queue() uintptr {
	_, _, queue := port.Native(n).Handles()
	return queue
}
