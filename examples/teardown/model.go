package main

import (
	"errors"
	"io"

	"github.com/sluice/sluice/buffer"
	"github.com/sluice/sluice/event"
	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/queue"
)

type vector = buffer.Buffer[float32]

// A model is a file in one buffer, with views and images of its parts.
type model struct {
	table           *buffer.Image[float32]
	weights, biases [layers]*vector
	activations     [2]*vector
	picture         *buffer.Image[float32] // of the last activation

	parts []io.Closer // all of those and their parents, parents first
}

func load(g *graph.Graph, file modelFile) *model {
	m := new(model)
	whole := part(m, buffer.Clone(g, file, buffer.Name("model")))
	m.table = part(m, buffer.ImageOver(part(m, whole.Slice(0, tableSize)), dim, tokens, dim))
	for l := range layers {
		layer := part(m, whole.Slice(tableSize+l*layerSize, tableSize+(l+1)*layerSize))
		m.weights[l] = part(m, layer.Slice(0, dim*dim))
		m.biases[l] = part(m, layer.Slice(dim*dim, dim*dim+dim))
	}
	for i := range m.activations {
		m.activations[i] = part(m, buffer.New[float32](g, dim, buffer.Name("activation")))
	}
	m.picture = part(m, buffer.NewImage[float32](g, dim, 1, buffer.Name("picture")))
	return m
}

// part adds p to what unload closes.
func part[P io.Closer](m *model, p P) P {
	m.parts = append(m.parts, p)
	return p
}

// unload closes each parent before its children, and then everything again.
func (m *model) unload() (err error) {
	for range 2 {
		for _, p := range m.parts {
			err = errors.Join(err, p.Close())
		}
	}
	return err
}

// infer submits the commands that put a token's answer in a buffer. The second
// half of the layers wait for gate. The caller must release the events, also
// after an error.
func (m *model) infer(q *queue.Queue, token int, gate *event.Event, answer *vector) ([]*event.Event, error) {
	in, out := m.activations[0], m.activations[1]
	groups := []queue.Group{embed(in, m.table, token)}
	for l := range layers {
		if l == layers/2 {
			groups = append(groups, after(gate, dense(out, m.weights[l], m.biases[l], in)))
		} else {
			groups = append(groups, dense(out, m.weights[l], m.biases[l], in))
		}
		in, out = out, in
	}
	groups = append(groups, paint(m.picture, in), buffer.Copy(answer, m.picture))

	var events []*event.Event
	for _, group := range groups {
		e, err := q.SubmitEvent(group)
		if err != nil {
			return events, err
		}
		events = append(events, e)
	}
	return events, nil
}

func after(e *event.Event, group queue.Group) queue.Group {
	return func(h *queue.Handler) {
		h.DependsOn(e)
		group(h)
	}
}
