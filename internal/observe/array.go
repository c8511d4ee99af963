package observe

import (
	"errors"
	"io"
	"os"
	"sync"
)

// An array is a JSON array that grows. Each element comes with a comma before it.
type array interface {
	append(elements []byte) error
	close() error
}

// opening is an element for the first comma to follow. Viewers ignore it.
const opening = `[{"name":"sluice","ph":"M","pid":0,"tid":0}`

const ending = "\n]\n"

// A streamArray is written once from start to end.
type streamArray struct {
	w     io.Writer
	begun bool
}

func (a *streamArray) append(elements []byte) error {
	if !a.begun {
		a.begun, elements = true, append([]byte(opening), elements...)
	}
	if len(elements) == 0 {
		return nil
	}
	_, err := a.w.Write(elements)
	return err
}

func (a *streamArray) close() error { return a.append([]byte(ending)) }

// A fileArray is shared by all the graphs of a process. It writes over its own
// ending, so that the file is whole after each flush, however the program ends.
type fileArray struct {
	path string
	mu   sync.Mutex // guards end
	end  int64      // where the ending starts, or 0 before the first write
}

var files sync.Map // path to *fileArray

func fileArrayAt(path string) *fileArray {
	a, _ := files.LoadOrStore(path, &fileArray{path: path})
	return a.(*fileArray)
}

func (a *fileArray) append(elements []byte) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	flags := os.O_WRONLY | os.O_CREATE
	if a.end == 0 {
		flags, elements = flags|os.O_TRUNC, append([]byte(opening), elements...)
	}
	if len(elements) == 0 {
		return nil
	}
	f, err := os.OpenFile(a.path, flags, 0o666)
	if err != nil {
		return err
	}
	if _, err = f.WriteAt(append(elements, ending...), a.end); err == nil {
		a.end += int64(len(elements))
	}
	return errors.Join(err, f.Close())
}

func (*fileArray) close() error { return nil }
