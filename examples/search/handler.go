package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
)

// A query is the body of a request. Pointers tell a null from a zero.
type query struct {
	Vector []*float64 `json:"vector"`
	K      int        `json:"k"`
}

type answer struct {
	IDs       []int     `json:"ids"`
	Distances []float32 `json:"distances"`
}

// newHandler returns the routes of a server that puts its requests in a backlog.
func newHandler(dimensions int, backlog chan<- *request) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /search", func(w http.ResponseWriter, in *http.Request) {
		r, status, err := readRequest(w, in, dimensions)
		if err != nil {
			http.Error(w, err.Error(), status)
			return
		}
		select {
		case backlog <- r:
		default:
			w.Header().Set("Retry-After", "1")
			http.Error(w, fmt.Sprintf("the backlog of %d requests is full", cap(backlog)), http.StatusServiceUnavailable)
			return
		}
		select {
		case <-r.done:
			writeAnswer(w, r)
		case <-r.ctx.Done():
			http.Error(w, errDropped.Error(), http.StatusServiceUnavailable)
		}
	})
	return mux
}

func readRequest(w http.ResponseWriter, in *http.Request, dimensions int) (r *request, status int, err error) {
	limit := int64(4096 + 64*dimensions)
	body, err := io.ReadAll(http.MaxBytesReader(w, in.Body, limit))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, http.StatusRequestEntityTooLarge, fmt.Errorf("the request is larger than %d bytes, which is the limit for a vector of %d numbers", limit, dimensions)
	}
	q := query{K: 10}
	if err == nil {
		err = json.Unmarshal(body, &q)
	}
	switch {
	case err != nil:
		return nil, http.StatusBadRequest, fmt.Errorf(`the request is not JSON of the form {"vector": [...], "k": 10}: %w`, err)
	case len(q.Vector) != dimensions:
		return nil, http.StatusBadRequest, fmt.Errorf("the vector has %d numbers, and must have %d", len(q.Vector), dimensions)
	case q.K < 1 || q.K > maxK:
		return nil, http.StatusBadRequest, fmt.Errorf("k is %d, and must be from 1 to %d", q.K, maxK)
	}
	r = &request{ctx: in.Context(), k: q.K, vector: make([]float32, dimensions), done: make(chan struct{})}
	for i, x := range q.Vector {
		if x == nil || !inRange(*x) {
			return nil, http.StatusBadRequest, fmt.Errorf("element %d of the vector is not a number from %g to %g", i, -maxMagnitude, maxMagnitude)
		}
		r.vector[i] = float32(*x)
	}
	return r, http.StatusOK, nil
}

func writeAnswer(w http.ResponseWriter, r *request) {
	if r.err != nil {
		http.Error(w, r.err.Error(), http.StatusInternalServerError)
		return
	}
	var a answer
	for _, n := range r.nearest {
		a.IDs, a.Distances = append(a.IDs, n.Index), append(a.Distances, float32(math.Sqrt(float64(n.Value))))
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(a) // it fails only if the client has left
}
