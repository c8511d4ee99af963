package loops

import (
	"bytes"
	"context"
	_ "embed" // for the C
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
)

//go:embed openmp.c.txt
var cSource string

// A CProgram is the peer in C, built in a folder of its own.
type CProgram struct{ dir string }

// BuildC compiles the peer with gcc.
func BuildC(ctx context.Context) (*CProgram, error) {
	dir, err := os.MkdirTemp("", "sluice-bench")
	if err != nil {
		return nil, err
	}
	p := &CProgram{dir}
	gcc := exec.CommandContext(ctx, "gcc", "-O3", "-march=native", "-ffast-math", "-ffp-contract=off", "-fopenmp", "-o", p.path(), "-x", "c", "-", "-lm")
	gcc.Stdin = strings.NewReader(cSource)
	if out, err := gcc.CombinedOutput(); err != nil {
		return nil, errors.Join(fmt.Errorf("gcc: %w\n%s", err, out), p.Close())
	}
	return p, nil
}

func (p *CProgram) path() string { return filepath.Join(p.dir, "openmp") }

// Close removes the program.
func (p *CProgram) Close() error { return os.RemoveAll(p.dir) }

// run returns the median time of a loop over one round, and its result.
func (p *CProgram) run(ctx context.Context, name string, config Config, inputs [][]float32) (ns float64, result []float64, err error) {
	var in []byte
	for _, s := range inputs {
		if in, err = binary.Append(in, binary.NativeEndian, s); err != nil {
			return 0, nil, err
		}
	}
	cmd := exec.CommandContext(ctx, p.path(), name, strconv.Itoa(config.Side), strconv.FormatInt(int64(config.Round), 10))
	cmd.Env = append(os.Environ(), "OMP_PROC_BIND=true", "OMP_WAIT_POLICY=active", fmt.Sprint("OMP_NUM_THREADS=", runtime.GOMAXPROCS(0)))
	cmd.Stdin = bytes.NewReader(in)
	out, err := cmd.Output()
	if err != nil || len(out) < 8 {
		return 0, nil, fmt.Errorf("the C program printed %d bytes: %w", len(out), err)
	}
	result = make([]float64, len(out)/8)
	_, err = binary.Decode(out, binary.NativeEndian, result)
	return result[0], result[1:], err
}
