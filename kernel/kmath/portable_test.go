package kmath_test

import (
	"encoding/binary"
	"hash/fnv"
	"math"
	"testing"

	"github.com/sluice/sluice/kernel/kmath"
)

// digest hashes the results of f for the special arguments and many others.
func digest[T kmath.Float](f function[T]) uint64 {
	var results []byte
	record := func(x, y T) {
		z := f.call(x, y)
		if isNaN(z) && hasDeviceNaN(f.name) {
			z = T(math.NaN())
		}
		results = binary.LittleEndian.AppendUint64(results, toBits(z))
	}
	eachSpecial(f, record)
	r := seeded()
	for range 20_000 {
		record(f.draw(r))
	}
	h := fnv.New64a()
	h.Write(results)
	return h.Sum64()
}

// A product that Go is free to fuse with a sum changes these digests on arm64
// and with GOAMD64=v3. So does any change to a function, even for the better.
func TestResultsHaveTheSameBitsOnEveryProcessor(t *testing.T) {
	t.Parallel()
	golden := map[string][2]uint64{
		"Abs":         {0xa148c8dd8f110a7f, 0x79202d33a49e6279},
		"Ceil":        {0x71ce86607a7d14f8, 0xebdadb705e48bf0b},
		"Floor":       {0xbb4dc5a3458ef289, 0x7d777f61afa5b265},
		"Trunc":       {0xa9b08192b83508f4, 0xaa09593c4886bbc0},
		"RoundToEven": {0x2552b0b146b7090d, 0xff2f5b9d12a69801},
		"Sqrt":        {0xf2354cde77454990, 0x7ce500bed35924fb},
		"Round":       {0xa12ed9a1d66f7591, 0xbad785e9c17a4490},
		"Logb":        {0x3c59d3bbd1c9aa0f, 0xc63d8ddf2e3229c5},
		"Copysign":    {0xf4b96acf07d520be, 0x5ce8dea442f4f4c0},
		"Dim":         {0x8f7aaa298984b34c, 0xc696115e8176cf07},
		"Max":         {0xdc78ea4ef18e817c, 0x6b205cc23deb1a0b},
		"Min":         {0xef6a6cfc2c0c98e2, 0x39a7354bba7984b7},
		"Mod":         {0xb3ae35e41ea3f1c4, 0x32abf5257ddb8d76},
		"Remainder":   {0x30db46be1cea5760, 0xe5b9ebcd7633bdc9},
		"Cbrt":        {0xff0d49b2ab875150, 0x419e527a37812be6},
		"Exp":         {0x9cfc68335d29f847, 0x49ff2b1b8abc50cc},
		"Exp2":        {0x35360b6ee4344fef, 0x17bf06246379817a},
		"Expm1":       {0x3933db515e0cb063, 0xba14aa41979ecad2},
		"Log":         {0x0c23cf9661991b86, 0x2fc363bea388bfad},
		"Log2":        {0xdd45c8c7cb88bdfd, 0x255324e4460d0a08},
		"Log10":       {0x2b5469d59c85e043, 0xfbe0a5a7bdba88e4},
		"Log1p":       {0x6a3083b6f90bbd48, 0xe299282d004feb3c},
		"Sin":         {0x4bdb5e247d8095a6, 0xcb0ec262f379820f},
		"Cos":         {0xcc19111702d22a2e, 0xfed686341a415b3d},
		"Tan":         {0x7c778495416fc0bf, 0x7c7b01595f8264da},
		"Sincos.sin":  {0xe9160b22d51d844e, 0xa53849b6fd64f2da},
		"Sincos.cos":  {0x99e285e484d83c06, 0x07ad7cffb8572826},
		"Asin":        {0xbae5b46453ca9830, 0xcfb4cf7ee582c090},
		"Acos":        {0x46b371af2185a68f, 0x48ce1d5f73d9169b},
		"Atan":        {0x68945204e7fbfe90, 0xdec6530461610f6c},
		"Sinh":        {0xf799a539a1bb0183, 0x444b453e586ee51f},
		"Cosh":        {0x96f2cbb73dd59d21, 0xc0ce3b502af1b2a7},
		"Tanh":        {0xace5b6e994af101c, 0x765624618e097837},
		"Asinh":       {0xa8f3db899ff60285, 0x2d12134d1ec04e45},
		"Acosh":       {0x7a2553664e8b76bb, 0x6558692243d82ef1},
		"Atanh":       {0xd697eda6d08abd5a, 0x98dca93dd0c11588},
		"Erf":         {0x24a98b8c73157b2f, 0xe387980f8dc40ce3},
		"Erfc":        {0x1af08fad0f122f75, 0xd19ed1a767b249f7},
		"Gamma":       {0x4d84bb4a86b9559d, 0x7760d2fc473d6d5e},
		"Hypot":       {0x1677fbc02efb3fab, 0x0f2a11e352b5eb06},
		"Atan2":       {0x665e38328a626154, 0xf29b2585fa1ea015},
		"Pow":         {0x64e9d444c0c17444, 0x92c6c649a8b77c24},

		"Modf.integer":    {0xa9b08192b83508f4, 0xaa09593c4886bbc0},
		"Modf.fractional": {0x06d94646d6080d2f, 0x9d2bf20fa9703a2e},
		"Frexp.frac":      {0x9fb1919ebb47ba2a, 0xcd57cd4ae75bd8ad},
		"Frexp.exp":       {0xbfcc695dc564113f, 0x12075ab38611e726},
		"Lgamma.sign":     {0xa82c2452d58fce65, 0xa02be10b226d34e5},
		"Lgamma":          {0x51466451e79e0efd, 0x279ca999398da559},
		"Erfinv":          {0xe8986a0684d1f5ad, 0x6995474194ef3bca},
		"Erfcinv":         {0x2907a754ec687984, 0xea5adfb18e008bda},
	}
	doubles := functions[float64]()
	for i, f := range functions[float32]() {
		if got := [2]uint64{digest(f), digest(doubles[i])}; got != golden[f.name] {
			t.Errorf("the digests are now %q: {%#016x, %#016x},", f.name, got[0], got[1])
		}
	}
}

func TestNamedTypesGiveTheBitsOfTheirUnderlyingTypes(t *testing.T) {
	type (
		meters  float32
		seconds float64
	)
	bothSizes(t, testNamedType[meters, float32], testNamedType[seconds, float64])
}

func testNamedType[Named, Plain kmath.Float](t *testing.T) {
	plain := functions[Plain]()
	for i, f := range functions[Named]() {
		if digest(f) != digest(plain[i]) {
			t.Errorf("%s differs", f.name)
		}
	}
}
