package main

func Example() {
	main()
	// Output: [60]
}
