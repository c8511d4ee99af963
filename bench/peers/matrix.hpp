// The sparse matrices of cg-file and cg-poisson.
#ifndef MATRIX_HPP
#define MATRIX_HPP

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <vector>

// A square matrix, stored by rows.
struct Matrix {
  std::vector<int> starts{0}, columns;
  std::vector<double> values;

  int rows() const { return (int)starts.size() - 1; }
  void add(int column, double value) { columns.push_back(column), values.push_back(value); }
  void end_row() { starts.push_back((int)values.size()); }
};

// Returns the seven-point Laplacian of a cubic grid.
static Matrix poisson(int side) {
  Matrix a;
  for (int i = 0; i < side * side * side; i++) {
    int x = i % side, y = i / side % side, z = i / side / side;
    if (z > 0) a.add(i - side * side, -1);
    if (y > 0) a.add(i - side, -1);
    if (x > 0) a.add(i - 1, -1);
    a.add(i, 6);
    if (x < side - 1) a.add(i + 1, -1);
    if (y < side - 1) a.add(i + side, -1);
    if (z < side - 1) a.add(i + side * side, -1);
    a.end_row();
  }
  return a;
}

// Reads a Matrix Market file of real coordinates, or ends the program.
static Matrix read_matrix(const char *path) {
  auto require = [=](bool ok) {
    if (!ok) fprintf(stderr, "'%s' is not a square, real, uncompressed Matrix Market file\n", path), exit(2);
  };
  std::ifstream file(path);
  std::string line;
  require(getline(file, line) && line.find("coordinate real") != line.npos);
  bool symmetric = line.find("symmetric") != line.npos;
  while (getline(file, line) && (line.empty() || line[0] == '%')) {}
  int n = 0, m = 0, entries = 0;
  std::istringstream(line) >> n >> m >> entries;
  require(n > 0 && n == m);

  std::vector<std::map<int, double>> rows(n);
  for (int k = 0; k < entries; k++) {
    int i, j;
    double value;
    require(file >> i >> j >> value && i >= 1 && i <= n && j >= 1 && j <= n);
    rows[i - 1][j - 1] += value;
    if (symmetric && i != j) rows[j - 1][i - 1] += value;
  }
  Matrix a;
  for (auto &row : rows) {
    for (auto [column, value] : row) a.add(column, value);
    a.end_row();
  }
  return a;
}

#endif
