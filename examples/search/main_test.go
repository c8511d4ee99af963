package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/internal/raw"
	st "github.com/sluice/sluice/internal/sluicetest"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func (v vectors) at(id int) []float32 {
	return raw.Slice[float32](v.bytes[id*v.recordSize():][4:v.recordSize()])
}

// plainSearch is the loop that one would write without Sluice.
func plainSearch(v vectors, query []float32, k int) (nearest []neighbour) {
	all, pitch := raw.Slice[float32](v.bytes), v.dimensions+1
	for id := range v.count() {
		var sum float32
		for i, x := range all[id*pitch+1:][:len(query)] {
			d := query[i] - x
			sum += float32(d * d)
		}
		if len(nearest) < k || sum < nearest[k-1].Value {
			at, _ := slices.BinarySearchFunc(nearest, sum, func(n neighbour, sum float32) int { return cmp.Or(cmp.Compare(n.Value, sum), -1) })
			nearest = slices.Insert(nearest, at, neighbour{Index: id, Value: sum})
			nearest = nearest[:min(k, len(nearest))]
		}
	}
	return nearest
}

func file(t testing.TB, contents []byte) string {
	path := filepath.Join(t.TempDir(), "some vectors.fvecs")
	if err := os.WriteFile(path, contents, 0o400); err != nil {
		t.Fatal(err)
	}
	return path
}

// start runs the program, and returns its URL and what interrupts it and waits for it.
func start(t testing.TB, args ...string) (url string, stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	out, in := io.Pipe()
	var stderr bytes.Buffer
	status := make(chan int, 1)
	go func() {
		status <- command(ctx, append([]string{"-listen", "127.0.0.1:0"}, args...), in, &stderr)
		_ = in.Close()
	}()
	line, _ := bufio.NewReader(out).ReadString('\n')
	stop = sync.OnceFunc(func() {
		client.CloseIdleConnections()
		if cancel(); <-status != 0 {
			t.Errorf("it ended with %s", &stderr)
		}
	})
	t.Cleanup(stop)
	_, url, _ = strings.Cut(strings.TrimSpace(line), " at ")
	return url, stop
}

var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 100}}

func post(ctx context.Context, url string, body io.Reader) (status int, text string, err error) {
	response, err := client.Do(must(http.NewRequestWithContext(ctx, http.MethodPost, url, body)))
	if err != nil {
		return 0, "", err
	}
	defer func() { _ = response.Body.Close() }()
	all, err := io.ReadAll(response.Body)
	return response.StatusCode, string(all), err
}

func body(vector []float32, k int) string {
	return fmt.Sprintf(`{"vector": %s, "k": %d}`, must(json.Marshal(vector)), k)
}

func TestAnswersAreThoseOfAPlainLoopOnAFileLargerThanTheDevice(t *testing.T) {
	v, queries := makeVectors(50_000, 21), makeVectors(50_070, 21)
	copy(v.at(49_000), v.at(3)) // a tie between parts
	for _, name := range []string{"host", "opencl"}[:1+min(len(st.OpenCL(t)), 1)] {
		url, _ := start(t, "-device", name, "-memory", "1", file(t, v.bytes))
		var clients sync.WaitGroup
		for i := range 70 {
			clients.Go(func() {
				query, k := queries.at([]int{3, 50_000 + i}[min(i, 1)]), []int{10, 1, 33}[i%3]
				want := httptest.NewRecorder()
				writeAnswer(want, &request{nearest: plainSearch(v, query, k)})
				if status, got, err := post(t.Context(), url, strings.NewReader(body(query, k))); got != want.Body.String() {
					t.Errorf("%s: got %d, %v and %s, want %s", name, status, err, got, want.Body)
				}
			})
		}
		clients.Wait()
	}
}

func TestRequestsAreAnsweredOrRefusedWithTheCause(t *testing.T) {
	v := makeVectors(2, 2)
	copy(v.at(0), []float32{3, 4})
	copy(v.at(1), []float32{0, 1})
	url, _ := start(t, "-device", "host", file(t, v.bytes))
	for request, want := range map[string]string{
		`{"vector": [0, 0]}`:              `200 {"ids":[1,0],"distances":[1,5]}`,
		`{"vector": [3, 4], "k": 1}`:      `200 {"ids":[0],"distances":[0]}`,
		`{"vector": [0, 0], "k": 0}`:      "400 k is 0",
		`{"vector": [0, 0], "k": 1025}`:   "400 k is 1025",
		`{"vector": [0]}`:                 "400 the vector has 1 numbers, and must have 2",
		`{"vector": [0, null]}`:           "400 element 1",
		`{"vector": [1e30, 0]}`:           "400 element 0",
		`{"vector": [0, 0]} {}`:           "400 the request is not JSON",
		``:                                "400 the request is not JSON",
		strings.Repeat(" ", 1<<13) + `{}`: "413 the request is larger than 4224 bytes",
	} {
		if status, text, err := post(t.Context(), url, strings.NewReader(request)); !strings.HasPrefix(fmt.Sprint(status, " ", text), want) {
			t.Errorf("%.40q: got %d, %q and %v, want %s", request, status, text, err, want)
		}
	}
}

func TestAFullBacklogIsRefused(t *testing.T) {
	requests, w := make(chan *request, 1), httptest.NewRecorder()
	requests <- nil
	newHandler(1, requests).ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/search", strings.NewReader(`{"vector": [1]}`)))
	if w.Code != http.StatusServiceUnavailable || !strings.Contains(w.Body.String(), "backlog") {
		t.Errorf("got %d and %s", w.Code, w.Body)
	}
}

func TestAnInterruptLetsARequestThatHasBegunFinish(t *testing.T) {
	v := makeVectors(100, 4)
	url, stop := start(t, "-device", "host", file(t, v.bytes))
	out, in := io.Pipe()
	r := must(http.NewRequestWithContext(t.Context(), http.MethodPost, url, out))
	r.Header.Set("Expect", "100-continue") // so the body is read only once the handler is running
	var others sync.WaitGroup
	defer others.Wait()
	others.Go(func() {
		defer func() { _ = in.Close() }()
		fmt.Fprint(in, " ")
		others.Go(stop)
		for err := error(nil); err == nil; {
			_, _, err = post(t.Context(), url, http.NoBody)
		}
		fmt.Fprint(in, body(v.at(7), 1))
	})
	response := must((&http.Client{Transport: &http.Transport{ExpectContinueTimeout: st.Patience, DisableKeepAlives: true}}).Do(r))
	defer func() { _ = response.Body.Close() }()
	if got := string(must(io.ReadAll(response.Body))); !strings.Contains(got, `"ids":[7]`) {
		t.Errorf("got %s", got)
	}
}

func TestTheWorkOfClientsThatLeaveIsDropped(t *testing.T) {
	d, control := st.Strict(t)
	r, v := st.NewRig(t, d, graph.DeviceMemory(1<<20)), makeVectors(50_000, 8)
	x, requests, ended := must(newIndex(r.Graph, d, v, 1<<20)), make(chan *request, 8), make(chan error)
	go func() { ended <- x.serve(requests) }()
	send := func(ctx context.Context) *request {
		one := &request{ctx: ctx, vector: v.at(5), k: 1, done: make(chan struct{})}
		requests <- one
		return one
	}
	ctx, leave := context.WithCancel(r.Ctx)
	control.Pause()
	running := send(ctx)
	r.Eventually("its search has begun", func() bool { return r.Graph.Stats().Submitted > 0 })
	waiting := send(ctx)
	leave()
	r.Receives(running.done)
	r.Receives(waiting.done)
	control.Resume()
	r.OK(r.Graph.Wait(r.Ctx))
	if s := r.Graph.Stats(); running.err == nil || waiting.err == nil || s.Submitted > 2*partsInFlight {
		t.Errorf("they got %v and %v, after %d commands", running.err, waiting.err, s.Submitted)
	}
	next := send(r.Ctx)
	r.Receives(next.done)
	close(requests)
	r.OK(errors.Join(next.err, <-ended))
	st.Same(t, "the answer", next.nearest, []neighbour{{Index: 5}})
	r.Eventually("only the vectors are left", func() bool { return r.Graph.Stats().Buffers == 1 })
}

func TestBadFilesAreRefusedWithTheCause(t *testing.T) {
	good := makeVectors(3, 2).bytes
	with := func(at int, bits uint32) string {
		changed := slices.Clone(good)
		binary.LittleEndian.PutUint32(changed[at:], bits)
		return file(t, changed)
	}
	for want, path := range map[string]string{
		"is truncated: vector 2 has 11 of its 12 bytes": file(t, good[:35]),
		"is truncated: vector 1 has 2 of":               file(t, good[:14]),
		"is empty":                                      file(t, nil),
		"is no fvecs file":                              file(t, []byte("1.0, 2.0\n")),
		"vector 1 has 5, and the first has 2":           with(12, 5),
		"NaN in vector 2":                               with(28, math.Float32bits(float32(math.NaN()))),
		"not a regular file":                            t.TempDir(),
		"missing":                                       filepath.Join(t.TempDir(), "missing"),
	} {
		var stderr bytes.Buffer
		if status := command(t.Context(), []string{"-device", "host", path}, io.Discard, &stderr); status != 1 || !strings.Contains(stderr.String(), want) {
			t.Errorf("got the status %d and %q, want %q", status, &stderr, want)
		}
	}
}

// BenchmarkSearch has 64 clients ask over HTTP, on the same cores as the server. The peer has the same handler, and a
// goroutine with a plain loop for each request.
func BenchmarkSearch(b *testing.B) {
	v := makeVectors(madeCount, madeDimensions)
	load := func(b *testing.B, url string) {
		asks := make(chan int, b.N)
		for i := range b.N {
			asks <- i * 997 % madeCount
		}
		close(asks)
		b.ResetTimer()
		var clients sync.WaitGroup
		for range 64 {
			clients.Go(func() {
				for id := range asks {
					if _, text, err := post(b.Context(), url, strings.NewReader(body(v.at(id), 10))); !strings.HasPrefix(text, fmt.Sprintf(`{"ids":[%d,`, id)) {
						b.Error(text, err)
					}
				}
			})
		}
		clients.Wait()
		b.StopTimer()
		b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "requests/s")
	}
	b.Run("sluice", func(b *testing.B) {
		url, _ := start(b)
		load(b, url)
	})
	b.Run("plain", func(b *testing.B) {
		requests := make(chan *request, backlog)
		defer close(requests)
		go func() {
			for r := range requests {
				go func() {
					r.nearest = plainSearch(v, r.vector, r.k)
					close(r.done)
				}()
			}
		}()
		server := httptest.NewServer(newHandler(v.dimensions, requests))
		defer server.Close()
		load(b, server.URL+"/search")
	})
}
