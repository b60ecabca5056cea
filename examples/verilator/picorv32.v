// PicoRV32 (RV32IM) with a unit on its PCPI. bench.cpp is its memory.
module top (
  input clk, input reset, input [31:0] entry,
  output fetch, output [29:0] fetch_address, input [31:0] fetched, input fetch_done,
  output access, output is_write, output [29:0] address, output [3:0] lanes, output [31:0] written,
  input [31:0] loaded, input access_done
);
  wire trap, mem_valid, valid, writes, waits, ready;
  wire [31:0] mem_addr, mem_wdata, insn, rs1, rs2, rd;
  wire [31:0] jump_to_entry = {entry[20], entry[10:1], entry[11], entry[19:12], 12'h06f};

  // The core has one port for code and data. A trap ends the run with status 99.
  assign {fetch, fetch_address} = 0;
  assign access = mem_valid || trap;
  assign is_write = lanes != 0 || trap;
  assign address = trap ? 30'h20000001 : mem_addr[31:2];
  assign written = trap ? 99 : mem_wdata;

  picorv32 #(.ENABLE_PCPI(1), .ENABLE_MUL(1), .ENABLE_DIV(1), .BARREL_SHIFTER(1)) core (
    .clk(clk), .resetn(!reset), .trap(trap), .irq(32'b0),
    .mem_valid(mem_valid), .mem_ready(access_done), .mem_addr(mem_addr), .mem_wdata(mem_wdata),
    .mem_wstrb(lanes), .mem_rdata(mem_addr == 0 ? jump_to_entry : loaded),
    .pcpi_valid(valid), .pcpi_insn(insn), .pcpi_rs1(rs1), .pcpi_rs2(rs2),
    .pcpi_wr(writes), .pcpi_rd(rd), .pcpi_wait(waits), .pcpi_ready(ready)
  );

  Pcpi unit (
    .clk(clk), .resetn(!reset), .pcpi_valid(valid), .pcpi_insn(insn), .pcpi_rs1(rs1),
    .pcpi_rs2(rs2), .pcpi_wr(writes), .pcpi_rd(rd), .pcpi_wait(waits), .pcpi_ready(ready)
  );
endmodule
