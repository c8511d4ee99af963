package remotetest

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

const (
	prefixVariable = "SLUICE_POCL_PREFIX"
	// These are set only for the copy of a test that runs in the namespace.
	outsideVariable  = "SLUICE_REMOTETEST_OUTSIDE"  // the namespace that it came from
	programsVariable = "SLUICE_REMOTETEST_PROGRAMS" // the folder of the examples
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// isolated builds the named examples and runs the test again, in a new process
// that has only a loopback network, and all of whose children end with it. There
// it starts servers, makes them the only OpenCL devices, and calls body.
func isolated(t *testing.T, servers int, examples []string, body func(servers []*os.Process)) {
	prefix := os.Getenv(prefixVariable)
	if prefix == "" {
		t.Skipf("%s does not name a conda prefix with PoCL-Remote", prefixVariable)
	}
	if os.Getenv(outsideVariable) != "" {
		check(t, raiseLoopback())
		var started []*os.Process
		for i := range servers {
			started = append(started, startServer(t, prefix, port(i)))
		}
		body(started)
		return
	}

	programs := t.TempDir()
	for _, name := range examples {
		run(t, exec.CommandContext(t.Context(), "go", "build", "-o", programs, "../../examples/"+name))
	}
	self, err := os.Executable()
	check(t, err)
	outside, err := os.Readlink("/proc/self/ns/net")
	check(t, err)
	// PoCL-Remote 6.0 corrupts the caller's stack if a reply overtakes the thread
	// that sent the request. Under this policy, waking a server does not preempt it.
	cmd := exec.CommandContext(t.Context(), "chrt", "--batch", "0",
		self, "-test.v", "-test.timeout=3m", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(),
		outsideVariable+"="+outside,
		programsVariable+"="+programs,
		"OCL_ICD_VENDORS="+filepath.Join(prefix, "etc/OpenCL/vendors"),
		"POCL_CACHE_DIR="+t.TempDir(),
		"POCL_DEVICES="+strings.TrimSpace(strings.Repeat("remote ", servers)),
	)
	for i := range servers {
		cmd.Env = append(cmd.Env, fmt.Sprintf("POCL_REMOTE%d_PARAMETERS=127.0.0.1:%d/0", i, port(i)))
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET | syscall.CLONE_NEWPID,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	t.Log(run(t, cmd))
}

// port leaves room for the ports that a server opens above its first.
func port(server int) int { return 11000 + 100*server }

func run(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", cmd, err, out)
	}
	return string(out)
}

// example returns a command for one of the examples given to isolated.
func example(t *testing.T, name string, args ...string) *exec.Cmd {
	return exec.CommandContext(t.Context(), filepath.Join(os.Getenv(programsVariable), name), args...)
}

// private returns why this process's network is no place for a server, or nil.
func private() error {
	here, err := os.Readlink("/proc/self/ns/net")
	if err != nil {
		return err
	}
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	return judge(here, os.Getenv(outsideVariable), interfaces)
}

func judge(here, outside string, interfaces []net.Interface) error {
	if !strings.HasPrefix(outside, "net:") || here == outside {
		return errors.New("refusing to start pocld outside a network namespace of the test's own")
	}
	for _, i := range interfaces {
		// Some kernels give every namespace tunnel interfaces, which are down.
		if i.Flags&net.FlagLoopback == 0 && i.Flags&net.FlagUp != 0 {
			return fmt.Errorf("refusing to start pocld where it could be reached through %s", i.Name)
		}
	}
	return nil
}

func TestAServerNeedsANamespaceOfItsOwnWithOnlyLoopback(t *testing.T) {
	loopback := net.Interface{Name: "lo", Flags: net.FlagLoopback | net.FlagUp}
	ethernet := net.Interface{Name: "eth0", Flags: net.FlagUp}
	check(t, judge("net:[2]", "net:[1]", []net.Interface{loopback}))
	for name, err := range map[string]error{
		"no namespace":       judge("net:[1]", "", []net.Interface{loopback}),
		"the same namespace": judge("net:[1]", "net:[1]", []net.Interface{loopback}),
		"another interface":  judge("net:[2]", "net:[1]", []net.Interface{loopback, ethernet}),
	} {
		if err == nil {
			t.Errorf("%s was accepted", name)
		}
	}
}

func raiseLoopback() error {
	if err := private(); err != nil {
		return err
	}
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	return errors.Join(unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request), unix.Close(fd))
}

func startServer(t *testing.T, prefix string, port int) *os.Process {
	check(t, private())
	var log strings.Builder
	cmd := exec.CommandContext(t.Context(), filepath.Join(prefix, "bin/pocld"), "-a", "127.0.0.1", "-p", strconv.Itoa(port))
	cmd.Env = append(os.Environ(), "POCL_DEVICES=cpu")
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = t.TempDir(), &log, &log, time.Second
	check(t, cmd.Start())
	t.Cleanup(func() {
		if err := cmd.Wait(); t.Failed() {
			t.Logf("the server on port %d: %v\n%s", port, err, &log)
		}
	})
	// A server takes commands on its first port and data on the next.
	eventually(t, "the server listens", func() bool { return listening(t, port) && listening(t, port+1) })
	return cmd.Process
}

// listening reads the kernel's table, since a server would take a connection for
// a client.
func listening(t *testing.T, port int) bool {
	table, err := os.ReadFile("/proc/self/net/tcp")
	check(t, err)
	return strings.Contains(string(table), fmt.Sprintf(":%04X 00000000:0000 0A", port))
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
