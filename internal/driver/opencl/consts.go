package opencl

// Constants of cl.h, without their prefix.
const (
	platformName    = 0x0902
	contextPlatform = 0x1084

	deviceTypeCPU = 1 << 1
	deviceTypeGPU = 1 << 2
	deviceTypeAll = 0xFFFFFFFF

	deviceType                      = 0x1000
	deviceMaxComputeUnits           = 0x1002
	deviceMaxWorkGroupSize          = 0x1004
	deviceMaxWorkItemSizes          = 0x1005
	deviceMaxMemAllocSize           = 0x1010
	deviceImage2DMaxWidth           = 0x1011
	deviceImage2DMaxHeight          = 0x1012
	deviceImageSupport              = 0x1016
	deviceMaxParameterSize          = 0x1017
	deviceMemBaseAddrAlign          = 0x1019
	deviceSingleFPConfig            = 0x101B
	deviceGlobalMemSize             = 0x101F
	deviceMaxConstantBufferSize     = 0x1020
	deviceLocalMemSize              = 0x1023
	deviceAvailable                 = 0x1027
	deviceCompilerAvailable         = 0x1028
	deviceName                      = 0x102B
	deviceVersion                   = 0x102F
	deviceExtensions                = 0x1030
	deviceHostUnifiedMemory         = 0x1035
	deviceImagePitchAlignment       = 0x104A
	deviceImageBaseAddressAlignment = 0x104B

	fpCorrectlyRoundedDivideSqrt = 1 << 7
	queueProfilingEnable         = 1 << 1

	memReadWrite           = 1 << 0
	memAllocHostPtr        = 1 << 4
	mapRead                = 1 << 0
	mapWrite               = 1 << 1
	bufferCreateTypeRegion = 0x1220

	orderR           = 0x10B0
	orderRGBA        = 0x10B5
	channelUnormInt8 = 0x10D2
	channelFloat     = 0x10DE
	memObjectImage2D = 0x10F1

	programContext  = 0x1161
	programBuildLog = 0x1183

	kernelNumArgs              = 0x1191
	kernelArgAddressQualifier  = 0x1196
	kernelArgAccessQualifier   = 0x1197
	kernelArgTypeName          = 0x1198
	kernelArgTypeQualifier     = 0x1199
	kernelArgName              = 0x119A
	kernelArgAddressGlobal     = 0x119B
	kernelArgAddressLocal      = 0x119C
	kernelArgAddressConstant   = 0x119D
	kernelArgAccessReadOnly    = 0x11A0
	kernelArgTypeConst         = 1 << 0
	kernelWorkGroupSize        = 0x11B0
	kernelCompileWorkGroupSize = 0x11B1
	kernelLocalMemSize         = 0x11B2

	eventCommandExecutionStatus = 0x11D3
	profilingCommandQueued      = 0x1280
	profilingCommandStart       = 0x1282
	profilingCommandEnd         = 0x1283

	nonBlocking = 0
	blocking    = 1
)
