package pipeline_test

import (
	"context"
	"fmt"
	"log"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/graph"
	"github.com/sluice/sluice/pipeline"
	"github.com/sluice/sluice/reduction"
)

// parse is a host stage.
func parse(_ context.Context, line string) ([]int32, error) {
	var numbers []int32
	for word := range strings.FieldsSeq(line) {
		n, err := strconv.ParseInt(word, 10, 32)
		if err != nil {
			return nil, err
		}
		numbers = append(numbers, int32(n))
	}
	return numbers, nil
}

// sum is a device stage.
func sum(_ context.Context, job *pipeline.Job, numbers []int32) ([]int32, error) {
	total := make([]int32, 1)
	return total, job.Submit(reduction.Sum(pipeline.Input(job, numbers), pipeline.Output(job, total)))
}

func Example() {
	ctx := context.Background()
	g := graph.New()

	lines := pipeline.From(g, slices.Values([]string{"1 2 3", "40 2", "7"}))
	parsed := pipeline.Host(lines, "parse", parse)
	totals := pipeline.Device(parsed, "sum", sum)
	for total, err := range totals.All(ctx) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(total[0])
	}

	if err := g.Close(); err != nil {
		log.Fatal(err)
	}
	// Output:
	// 6
	// 42
	// 7
}

func ExampleSkipFailed() {
	g := graph.New()

	skip := pipeline.SkipFailed(func(e *pipeline.ItemError) {
		fmt.Printf("skipped %q in stage %s\n", e.Item, e.Stage)
	})
	lines := pipeline.From(g, slices.Values([]string{"1 2", "three", "4"}), skip)

	for numbers, err := range pipeline.Host(lines, "parse", parse).All(context.Background()) {
		fmt.Println(numbers, err)
	}
	if err := g.Close(); err != nil {
		log.Fatal(err)
	}
	// Output:
	// [1 2] <nil>
	// skipped "three" in stage parse
	// [4] <nil>
}

func ExampleJoin() {
	texts := pipeline.From(nil, slices.Values([]string{"to be or", "not to be"}))
	words := pipeline.Expand(texts, "split", func(_ context.Context, text string, yield func(string) bool) error {
		strings.FieldsSeq(text)(yield)
		return nil
	})
	kept := pipeline.Filter(words, "keep", func(_ context.Context, word string) (bool, error) { return word != "or", nil })
	batches := pipeline.Batch(kept, 4, time.Millisecond)
	lengths := pipeline.Unbatch(pipeline.Host(batches, "measure", measure))
	lines := pipeline.Join(kept, lengths, "label", func(_ context.Context, word string, length int) (string, error) {
		return fmt.Sprint(word, ":", length), nil
	})
	for line, err := range lines.All(context.Background()) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Print(line, " ")
	}
	// Output: to:2 be:2 not:3 to:2 be:2
}

func measure(_ context.Context, words []string) (lengths []int, err error) {
	for _, word := range words {
		lengths = append(lengths, len(word))
	}
	return lengths, nil
}
